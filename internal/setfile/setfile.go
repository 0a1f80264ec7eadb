// Package setfile turns any mix of lines, CSV, Parquet and set files into a [bitmapagg.Source].
//
// [Open] settles each file's format and the one id type of all. [Inputs.Union] then reads them:
// partials stay on disk, and the rest goes through a builder that spills past the memory budget.
package setfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/idfile"
)

// Options say how to read the files. The zero value is valid.
type Options struct {
	idfile.Options
	Type        bitmapagg.IDType // 0 for that of the set files, or else Hash64
	Format      Format           // empty to go by magic number and extension
	MemoryBytes int64            // 0 for 1 GiB
	TempDir     string

	// Neither callback is called during a call of either.
	Note     func(text string)
	Progress func(done, total int64) // in bytes; total is 0 if a pipe hides it
}

// Inputs are open files with one id type. Each can be read once.
type Inputs struct {
	Type  bitmapagg.IDType
	Files []*File
	Named [][]*File // the same files, by the name that gave them: one each, but for a directory

	opts        Options
	header      idfile.FirstHeader
	builders    []*bitmapagg.Builder
	callback    sync.Mutex
	done, total int64
}

// Open opens the named files and directories, where - is standard input and FORMAT:NAME gives one file's format.
// Reading ends when ctx does.
func Open(ctx context.Context, names []string, opts Options) (*Inputs, error) {
	opts.MemoryBytes = cmp.Or(opts.MemoryBytes, 1<<30)
	in := &Inputs{opts: opts}
	if err := in.open(ctx, names); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Inputs) open(ctx context.Context, names []string) error {
	stdin, piped := false, false
	for _, name := range names {
		expanded, err := Expand(ctx, name, in.opts.Format)
		if err != nil {
			return err
		}
		start := len(in.Files)
		for _, name := range expanded {
			path, format := splitName(name, in.opts.Format)
			if stdin && path == "-" {
				return errors.New("standard input can be read only once")
			}
			stdin = stdin || path == "-"
			f, err := in.openFile(ctx, path, format)
			if err != nil {
				return err
			}
			piped = piped || f.Format != Partial && f.Size < f.read.Load()
		}
		in.Named = append(in.Named, slices.Clone(in.Files[start:]))
	}
	if piped {
		in.total = 0
	}
	if in.opts.Column != "" && in.has(Lines) && !in.has("", CSV, Parquet) {
		return errors.New("--column has no use, since the format lines has no columns; leave it out, or choose --format csv")
	}
	if err := in.findPartialsInParquet(ctx); err != nil {
		return err
	}
	return in.settleType()
}

func (in *Inputs) openFile(ctx context.Context, path string, format Format) (*File, error) {
	f := &File{}
	in.Files = append(in.Files, f)
	if err := f.open(ctx, path, format); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	if f.Format == Partial {
		return f, in.openPartial(f)
	}
	in.total += f.Size
	return f, f.rest()
}

// findPartialsInParquet asks only until one file has a value, since a job writes thousands alike.
func (in *Inputs) findPartialsInParquet(ctx context.Context) error {
	r := &idfile.Reader{Options: in.opts.Options, MemoryBytes: in.share()}
	for _, f := range in.Files {
		if f.Format != Parquet {
			continue
		}
		if err := f.wake(ctx); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		content, err := f.seekable(in.opts.TempDir)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		var more bool
		f.holds, more = r.PartialType(content)
		if err := f.rest(); err != nil || !more {
			return err
		}
	}
	return nil
}

func (in *Inputs) has(formats ...Format) bool {
	return slices.ContainsFunc(in.Files, func(f *File) bool { return slices.Contains(formats, f.Format) })
}

func (in *Inputs) openPartial(f *File) error {
	content, err := f.seekable(in.opts.TempDir)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	f.content = nil
	if f.stored, err = bitmapagg.Open(named{content, f.Name}, content.Size()); err == nil {
		f.holds = f.stored.Type()
	}
	return err
}

// named gives bitmapagg the name with which to start its errors.
type named struct {
	io.ReaderAt
	name string
}

func (n named) Name() string { return n.name }

func (in *Inputs) settleType() error {
	in.Type = in.opts.Type
	origin := "--ids is"
	var roaring *File
	for _, f := range in.Files {
		_, isRoaring := roaringFormats[f.Format]
		switch {
		case isRoaring:
			roaring = f
		case f.holds == 0:
		case in.Type == 0:
			in.Type, origin = f.holds, f.Name+" holds"
		case in.Type != f.holds:
			return fmt.Errorf("%s holds %s ids, but %s %s; sets of different types cannot be combined", f.Name, f.holds, origin, in.Type)
		}
	}
	switch {
	case roaring == nil:
		in.Type = cmp.Or(in.Type, bitmapagg.Hash64)
	case in.Type == bitmapagg.UUID:
		return fmt.Errorf("%s is a Roaring bitmap, which holds integer or hash64 ids, but %s uuid", roaring.Name, origin)
	case in.Type == 0:
		in.Type = bitmapagg.Integer
		in.note(roaring, "took its values, and any other ids, as integers; if they are hashes, add --ids hash64")
	case in.Type == bitmapagg.Hash64 && in.opts.Type == 0:
		in.note(roaring, "took its values as hashes, since "+origin+" hash64 ids")
	}
	return nil
}

func (in *Inputs) note(f *File, text string) {
	if in.opts.Note != nil {
		in.callback.Lock()
		defer in.callback.Unlock()
		in.opts.Note(f.Name + ": " + text)
	}
}

// Close releases the files and what was spilled. The sources are of no use afterwards.
func (in *Inputs) Close() (err error) {
	for _, b := range in.builders {
		err = errors.Join(err, b.Close())
	}
	for _, f := range in.Files {
		err = errors.Join(err, f.close())
	}
	in.builders = nil
	return err
}
