package distinct

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

// Inspect reads each file by itself, all of it, and describes it. A bad file does not hide the rest.
func (j Job) Inspect(ctx context.Context) error {
	var (
		errs      []error
		separator string
	)
	for i := 0; i < len(j.Files) && (i == 0 || ctx.Err() == nil); i++ {
		errs = append(errs, j.with(ctx, j.Files[i:i+1], func(in *setfile.Inputs, c *console) error {
			src, err := in.Union(ctx)
			if err != nil {
				return err
			}
			c.clear()
			count, err := bitmapagg.Count(ctx, src, bitmapagg.Options{Progress: c.combining})
			if err != nil {
				return err
			}
			c.clear()
			_, err = io.WriteString(j.Stdout, separator+describe(in.Files[0], in.Type, count))
			separator = "\n"
			return err
		}))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return ctx.Err()
}

func describe(f *setfile.File, t bitmapagg.IDType, count uint64) string {
	text := fmt.Sprintf("file: %s\nformat: %s\nids: %s\ncount: %d\n", f.Name, f.Format, t, count)
	if f.Size > 0 {
		text += fmt.Sprintf("bytes: %d\n", f.Size)
		if count > 0 {
			text += fmt.Sprintf("bytes per id: %.2f\n", float64(f.Size)/float64(count))
		}
	}
	if t == bitmapagg.Hash64 {
		text += fmt.Sprintf("collision odds: %s\n", percent(bitmapagg.CollisionOdds(t, count)))
	}
	return text
}
