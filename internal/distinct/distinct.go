// Package distinct is the work of hicam distinct: it combines files of ids, and prints or stores
// the result.
package distinct

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

// A Job is some files, how to read them, and where to report.
type Job struct {
	Files   []string
	Options setfile.Options // whose callbacks the job sets
	Stdout  io.Writer       // results alone
	Stderr  io.Writer       // notes, and progress if it is a terminal
}

// An Operation makes one set of the files.
type Operation func(context.Context, *setfile.Inputs) (bitmapagg.Source, error)

// Union is the ids in any file.
func Union(ctx context.Context, in *setfile.Inputs) (bitmapagg.Source, error) { return in.Union(ctx) }

// Intersection is the ids in every file. A directory is one file, here and in [Difference].
func Intersection(ctx context.Context, in *setfile.Inputs) (bitmapagg.Source, error) {
	sources, err := in.Unions(ctx, in.Named...)
	if err != nil {
		return nil, err
	}
	return bitmapagg.Intersection(sources...)
}

// Difference is the ids in the first file and in no other. It takes two files or more.
func Difference(ctx context.Context, in *setfile.Inputs) (bitmapagg.Source, error) {
	sources, err := in.Unions(ctx, in.Named[0], slices.Concat(in.Named[1:]...))
	if err != nil {
		return nil, err
	}
	return bitmapagg.Difference(sources[0], sources[1])
}

// with opens the files for the time of use.
func (j Job) with(ctx context.Context, files []string, use func(*setfile.Inputs, *console) error) error {
	c := newConsole(j.Stderr)
	defer c.clear()
	j.Options.Note, j.Options.Progress = c.note, c.reading
	in, err := setfile.Open(ctx, files, j.Options)
	if err == nil {
		err = errors.Join(use(in, c), in.Close())
	}
	return plainly(err)
}

func plainly(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}

// Combine prints the size of the operation's result, and stores the result if out has a path.
func (j Job) Combine(ctx context.Context, op Operation, out Output) error {
	// The inputs may still hold their share of the budget.
	out.spill = bitmapagg.BuilderOptions{MemoryBytes: j.Options.MemoryBytes / 8, TempDir: j.Options.TempDir}
	if err := out.prepare(j.Stdout); err != nil {
		return err
	}
	return j.with(ctx, j.Files, func(in *setfile.Inputs, c *console) error {
		if err := out.admit(in.Type); err != nil {
			return err
		}
		src, err := op(ctx, in)
		if err != nil {
			return err
		}
		c.clear()
		count, err := out.write(ctx, j.Stdout, src, bitmapagg.Options{Progress: c.combining})
		if err != nil {
			return err
		}
		c.clear()
		if odds := bitmapagg.CollisionOdds(in.Type, count); odds >= notedOdds {
			c.note(fmt.Sprintf("the odds that two of these ids share a hash are %s; --ids uuid and --ids integer are exact", percent(odds)))
		}
		for _, text := range out.notes(in.Type, count) {
			c.note(text)
		}
		if out.Path == "-" {
			c.note(fmt.Sprintf("wrote %d ids", count))
			return nil
		}
		_, err = fmt.Fprintln(j.Stdout, count)
		return err
	})
}

// notedOdds are reached at about 6 million ids.
const notedOdds = 1e-6

func percent(odds float64) string { return strconv.FormatFloat(100*odds, 'g', 3, 64) + "%" }

// Contains prints and returns whether any file has id.
func (j Job) Contains(ctx context.Context, id string) (found bool, err error) {
	err = j.with(ctx, j.Files, func(in *setfile.Inputs, c *console) error {
		if found, err = in.Contains(ctx, id); err != nil {
			return err
		}
		c.clear()
		_, err = fmt.Fprintln(j.Stdout, found)
		return err
	})
	return found, err
}
