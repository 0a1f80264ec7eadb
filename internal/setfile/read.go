package setfile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/idfile"
)

// Union reads all the files as one set.
func (in *Inputs) Union(ctx context.Context) (bitmapagg.Source, error) {
	sources, err := in.Unions(ctx, in.Files)
	if err != nil {
		return nil, err
	}
	return sources[0], nil
}

// Unions reads each group of files as a set. The groups share the memory budget.
func (in *Inputs) Unions(ctx context.Context, groups ...[]*File) ([]bitmapagg.Source, error) {
	var building int64
	for _, group := range groups {
		if slices.ContainsFunc(group, func(f *File) bool { return f.stored == nil }) {
			building++
		}
	}
	var unions []bitmapagg.Source
	for _, group := range groups {
		union, err := in.union(ctx, group, in.share()/max(building, 1))
		if err != nil {
			return nil, err
		}
		unions = append(unions, union)
	}
	return unions, nil
}

// share is the memory for the builders, and as much again for Parquet's pages; the last fifth is for
// garbage. With 1 GiB that is enough for DuckDB's files, whose pages need three buffers of 128 MiB.
func (in *Inputs) share() int64 { return in.opts.MemoryBytes / 5 * 2 }

func (in *Inputs) union(ctx context.Context, files []*File, memory int64) (bitmapagg.Source, error) {
	var (
		sources []bitmapagg.Source
		builder *bitmapagg.Builder
	)
	for _, f := range files {
		if f.stored != nil {
			sources = append(sources, f.stored)
			continue
		}
		if builder == nil {
			builder = bitmapagg.NewBuilder(in.Type, bitmapagg.BuilderOptions{MemoryBytes: memory, TempDir: in.opts.TempDir})
			in.builders = append(in.builders, builder)
		}
		if err := errors.Join(in.read(ctx, f, builder), f.close()); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	if builder != nil {
		built, err := builder.Finish()
		if err != nil {
			return nil, err
		}
		sources = append(sources, built)
	}
	if len(sources) == 1 {
		return sources[0], nil
	}
	return bitmapagg.Union(sources...)
}

func (in *Inputs) read(ctx context.Context, f *File, b *bitmapagg.Builder) error {
	if err := f.wake(ctx); err != nil {
		return err
	}
	progress := func(bytes int64) {
		if in.opts.Progress != nil {
			in.callback.Lock()
			defer in.callback.Unlock()
			in.opts.Progress(in.done+bytes, in.total)
		}
	}
	defer func() { in.done += max(f.Size, f.read.Load()) }()
	if f.Format != Parquet {
		f.onRead = func() { progress(f.read.Load()) }
	}
	r := &idfile.Reader{
		Options: in.opts.Options, Name: f.Name, First: &in.header, Type: in.Type, Add: b.AddBytes, Merge: b.Merge,
		MemoryBytes: in.share(), Note: func(text string) { in.note(f, text) },
	}
	switch f.Format {
	case "":
		csv, err := r.Text(f.content)
		if f.Format = Lines; csv {
			f.Format = CSV
		}
		return err
	case Lines:
		return r.Lines(f.content)
	case CSV:
		return r.CSV(f.content)
	case Parquet:
		content, err := f.seekable(in.opts.TempDir)
		if err != nil {
			return err
		}
		return r.Parquet(ctx, content, func(fraction float64) { progress(int64(fraction * float64(f.Size))) })
	}
	set, err := bitmapagg.ReadRoaring(f.content, roaringFormats[f.Format], in.Type)
	if err != nil {
		return err
	}
	return b.Merge(set)
}

// Contains reports whether any file has id. Of a partial it reads only where id would be.
func (in *Inputs) Contains(ctx context.Context, id string) (bool, error) {
	wanted := bitmapagg.New(in.Type)
	if err := wanted.Add(id); err != nil {
		return false, err
	}
	var (
		found bool
		rest  []*File
	)
	for _, f := range in.Files {
		if f.stored == nil {
			rest = append(rest, f)
			continue
		}
		has, err := f.stored.Contains(id)
		if err != nil {
			return false, err
		}
		found = found || has
	}
	if rest == nil {
		return found, nil
	}
	sources, err := in.Unions(ctx, rest)
	if err != nil {
		return false, err
	}
	both, err := bitmapagg.Intersection(wanted, sources[0])
	if err != nil {
		return false, err
	}
	n, err := bitmapagg.Count(ctx, both, bitmapagg.Options{})
	return found || n > 0, err
}
