package sets

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
)

// spill moves the runs in memory to a file, if they are past their limit.
func (s *Store) spill(ctx context.Context) error {
	var held int64
	for _, t := range s.state.Sets {
		held += t.held
	}
	if held <= s.limits.held {
		return nil
	}
	d := s.state.draft()
	if err := s.moveToFile(ctx, d); err != nil {
		return err
	}
	s.install(d)
	return nil
}

// spillDraft keeps a draft that touches very many sets from having all their new runs in memory.
// If it fails, the draft is as good as before.
func (s *Store) spillDraft(ctx context.Context, d *draft) {
	if d.newHeld > s.limits.held {
		d.newHeld = 0
		s.report(ctx, s.moveToFile(ctx, d))
	}
}

// moveToFile puts all runs in memory in one new file. With a file for each, 20,000 sets would
// take 100,000 files, and as many fsyncs.
//
// A shared file stays as long as any of its runs is in use, while merges replace them one by
// one. So this also takes along what is left of the files that are more than half unused.
func (s *Store) moveToFile(ctx context.Context, d *draft) error {
	moving, file := d.runsToSpill(), s.lastRun.Add(1)
	offsets, size := make(map[uint64]int64, len(moving)), int64(0)
	err := s.packs.create(file, func(out io.Writer) error {
		for _, r := range moving {
			if err := cmp.Or(ctx.Err(), s.packs.copyRun(out, r)); err != nil {
				return err
			}
			offsets[r.ID] = size
			size += r.Size
		}
		return nil
	})
	if err != nil {
		_ = s.packs.remove(file) // at once, since the disk may be full; there may be no file
		return err
	}
	for at, sh := range d.shelves {
		var edited *shelf
		for i, r := range sh.Runs {
			offset, moved := offsets[r.ID]
			if !moved {
				continue
			}
			if edited == nil {
				edited = d.edit(at.set).edit(at.shelf)
			}
			r.Data, r.pack = nil, nil
			r.File, r.FileSize, r.Offset = file, size, offset
			edited.Runs[i] = r
		}
	}
	return nil
}

// runsToSpill returns each once: those in memory, and those in shared files that are mostly unused.
func (st *state) runsToSpill() []*run {
	runs, used := map[uint64]*run{}, map[uint64]int64{}
	for _, sh := range st.shelves {
		for i := range sh.Runs {
			r := &sh.Runs[i]
			if runs[r.ID] == nil && (r.Data != nil || r.File != 0) {
				runs[r.ID] = r
				used[r.File] += r.Size
			}
		}
	}
	maps.DeleteFunc(runs, func(_ uint64, r *run) bool { return r.Data == nil && 2*used[r.File] >= r.FileSize })
	return slices.SortedFunc(maps.Values(runs), func(a, b *run) int { return cmp.Compare(a.ID, b.ID) })
}

func (c *packCache) copyRun(out io.Writer, r *run) error {
	var from io.ReaderAt = bytes.NewReader(r.Data)
	if r.Data == nil {
		f, err := c.fs.Open(c.path(r.file()))
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // only read
		from = f
	}
	if _, err := io.CopyN(out, io.NewSectionReader(from, r.Offset, r.Size), r.Size); err != nil {
		return fmt.Errorf("moving the run at byte %d of %s: %w", r.Offset, c.path(r.file()), err)
	}
	return nil
}
