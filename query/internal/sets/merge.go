package sets

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
)

// A merge makes one run of some of a shelf's.
type merge struct {
	place
	from   *set // as it was when the merge was planned
	inputs []run
	minus  []run // whose members are left out, if an import is pruned
	// tighten is set if the inputs were all the runs of a loose period.
	tighten bool
	toFile  bool
	output  uint64
}

// idle returns the runs of a shelf that upkeep is not merging.
func (s *Store) idle(at place, sh *shelf) []run {
	return slices.DeleteFunc(slices.Clone(sh.Runs), func(r run) bool {
		return s.job != nil && s.job.place == at && slices.ContainsFunc(s.job.inputs, r.same)
	})
}

func (s *Store) newMerge(at place, inputs []run) *merge {
	size := total(inputs, func(r run) int64 { return r.Size })
	return &merge{place: at, from: s.state.Sets[at.set], inputs: inputs, toFile: size >= s.limits.file, output: s.lastRun.Add(1)}
}

func (m *merge) weight() int64 { return total(m.inputs, run.weight) + total(m.minus, run.weight) }

const anyWeight = math.MaxInt64

// plan returns the merge of at most that weight that a shelf is due, or nil.
func (s *Store) plan(at place, sh *shelf, limit int64) *merge {
	if sh.Import.Successor != 0 && !sh.Import.Pruned && limit == anyWeight {
		return s.planPrune(at, sh)
	}
	if len(sh.Runs) < 2 && !sh.Loose || sh.Import.Complete {
		return nil
	}
	runs := s.idle(at, sh)
	if at.shelf.Kind == longTags {
		runs = slices.DeleteFunc(runs, func(r run) bool { return r.Size >= maxTagsMerge })
	}
	rest := total(runs, run.weight)
	// A commit leaves this to upkeep, which then does it once for a burst of imports.
	if sh.Loose && len(runs) == len(sh.Runs) && limit == anyWeight {
		m := s.newMerge(at, runs)
		m.tighten = true
		return m
	}
	// A run should outweigh all the lighter ones together, this many times. Looking a
	// member up in one more run costs as much as dozens of rewrites, but nothing is
	// looked up in an import, and long tags only in a directory.
	ratio := int64(4)
	if at.shelf.Kind == imported || at.shelf.Kind == longTags {
		ratio = 1
	}
	slices.SortFunc(runs, heaviestFirst)
	for i, r := range runs {
		if rest -= r.weight(); rest*ratio >= r.weight() && rest+r.weight() <= limit {
			return s.newMerge(at, runs[i:])
		}
	}
	return nil
}

func heaviestFirst(a, b run) int { return cmp.Compare(b.weight(), a.weight()) }

// perform writes the merged run. It needs no lock.
func (s *Store) perform(ctx context.Context, m *merge) (run, error) {
	l := s.packs.lease(m.from)
	defer l.end()
	pieces := map[series][]*piece{}
	var all []*piece
	if err := l.each(m.inputs, func(p *piece) { pieces[p.series], all = append(pieces[p.series], p), append(all, p) }); err != nil {
		return run{}, err
	}
	wholes, err := l.pieces(m.inputs, whole)
	if err != nil {
		return run{}, err
	}
	if m.tighten {
		wholes = all
	}
	fill := func(w *packWriter) error {
		for _, key := range slices.Sorted(maps.Keys(pieces)) {
			if err := m.write(ctx, w, key, pieces[key]); err != nil {
				return err
			}
		}
		if m.shelf.Kind == longTags || len(pieces) == 1 && sumMembers(wholes) == sumMembers(all) {
			w.list(whole)
			return nil
		}
		return m.write(ctx, w, whole, wholes)
	}
	if m.minus != nil {
		fill = func(w *packWriter) error { return m.writePruned(ctx, w, l, all) }
	}
	if m.toFile {
		return s.packs.fileRun(m.output, fill)
	}
	return memoryRun(m.output, fill)
}

func (m *merge) write(ctx context.Context, w *packWriter, key series, pieces []*piece) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(pieces) == 1 && pieces[0].size < 16<<20 {
		return w.addCopy(key, pieces[0])
	}
	src, err := unite(m.set.IDs, pieces)
	if err != nil {
		return err
	}
	return w.addSource(ctx, key, src)
}

// finish puts a merged run in the place of its inputs, if the shelf still has them all.
func (s *Store) finish(d *draft, m *merge, merged run) error {
	if d.Sets[m.set] == nil || d.Sets[m.set].Shelves[m.shelf] == nil {
		return nil
	}
	next := *d.Sets[m.set].Shelves[m.shelf]
	others := slices.DeleteFunc(slices.Clone(next.Runs), func(r run) bool { return slices.ContainsFunc(m.inputs, r.same) })
	if len(others)+len(m.inputs) != len(next.Runs) {
		return nil
	}
	if next.Runs = []run{merged}; m.tighten && total(others, run.weight) <= s.limits.leftover {
		next.Loose, next.Changed = false, d.Clock
		if err := s.addRuns(d.Sets[m.set], &next, others); err != nil {
			return err
		}
	} else {
		next.Runs = append(next.Runs, others...)
		slices.SortFunc(next.Runs, heaviestFirst) // so most lookups end early
	}
	if m.minus != nil {
		next.Import.Pruned = true
		next.Runs = slices.DeleteFunc(next.Runs, func(r run) bool { return r.Members == 0 })
	}
	d.edit(m.set).Shelves[m.shelf] = &next
	d.newHeld += merged.held()
	return nil
}

// addRuns adds what is new in the runs to a period that is not loose.
func (s *Store) addRuns(t *set, sh *shelf, runs []run) error {
	l := s.packs.lease(t)
	defer l.end()
	var pieces []*piece
	if err := l.each(runs, func(p *piece) { pieces = append(pieces, p) }); err != nil {
		return err
	}
	h := heap{}
	for _, p := range pieces {
		members, err := p.load()
		if err != nil {
			return err
		}
		h[p.series] = append(h[p.series], members)
	}
	fresh, err := s.fresh(sh, h.batch(), nil)
	if err != nil || len(fresh) == 0 {
		return err
	}
	r, err := s.batchRun(fresh)
	sh.Runs = append(sh.Runs, r)
	return err
}
