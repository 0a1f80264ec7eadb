package distinct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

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
			_, err = io.WriteString(j.Stdout, separator+describe(j.Files[i], in.Files, in.Type, count))
			separator = "\n"
			return err
		}))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return ctx.Err()
}

// describe takes the files that name gave, which are several only for a directory.
func describe(name string, files []*setfile.File, t bitmapagg.IDType, count uint64) string {
	text := fmt.Sprintf("file: %s\n", files[0].Name)
	if len(files) > 1 {
		text = fmt.Sprintf("directory: %s\nfiles: %d\n", setfile.Printable(name), len(files))
	}
	var size int64
	for _, f := range files {
		size += f.Size
	}
	largest := slices.MaxFunc(files, func(a, b *setfile.File) int { return cmp.Compare(a.Size, b.Size) })
	text += fmt.Sprintf("format: %s\nids: %s\ncount: %d\n", largest.Format, t, count)
	if size > 0 {
		text += fmt.Sprintf("bytes: %d\n", size)
		if count > 0 {
			text += fmt.Sprintf("bytes per id: %.2f\n", float64(size)/float64(count))
		}
	}
	if t == bitmapagg.Hash64 {
		text += fmt.Sprintf("collision odds: %s\n", percent(bitmapagg.CollisionOdds(t, count)))
	}
	return text
}
