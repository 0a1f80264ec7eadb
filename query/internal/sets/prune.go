package sets

import (
	"context"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
)

// Imports are kept as long as their days, so a job that imports a day again every night would
// store its members once for each night. But of two imports of one series and day, a replacement
// that spares the earlier also spares the later. Once the later is complete, the earlier needs
// only the members that the later lacks, and upkeep prunes the others:
//
//	revision 1: {a, b, c}  is pruned to  {c}
//	revision 2: {a, b, d}
//
// An import is pruned by one later import and not by each, so that the work stays linear.

// linkImport gives a successor to the imports that can be pruned now that one is complete.
func (t *set) linkImport(completed shelfID) {
	var siblings []shelfID
	var newest int64 // of the other complete ones
	for id, sh := range t.Shelves {
		if id.Kind != imported || id.Day != completed.Day || id.Series != completed.Series || id == completed {
			continue
		}
		siblings = append(siblings, id)
		if sh.Import.Complete {
			newest = max(newest, id.Revision)
		}
	}
	link := func(id shelfID, successor int64) {
		sh := t.edit(id)
		sh.Import.Successor, sh.Import.Pruned = successor, false
	}
	if newest > completed.Revision {
		link(completed, newest)
		return
	}
	// These are the newest complete one so far, and any interrupted attempts since.
	for _, id := range siblings {
		if id.Revision >= newest && id.Revision < completed.Revision {
			link(id, completed.Revision)
		}
	}
}

// planPrune returns the merge that prunes an import, or nil if there is nothing to prune.
func (s *Store) planPrune(at place, sh *shelf) *merge {
	// Only the last of a chain of successors is sure to have all its members still.
	last, id := sh, at.shelf
	for last != nil && last.Import.Successor != 0 {
		id.Revision = last.Import.Successor
		last = s.state.Sets[at.set].Shelves[id]
	}
	runs := s.idle(at, sh)
	if last == nil || len(last.Runs) == 0 || len(runs) == 0 {
		return nil
	}
	m := s.newMerge(at, runs)
	m.minus = slices.Clone(last.Runs)
	return m
}

// writePruned writes the members of an import's pieces that m.minus lacks.
func (m *merge) writePruned(ctx context.Context, w *packWriter, l *lease, pieces []*piece) error {
	laterPieces, err := l.pieces(m.minus, whole)
	if err != nil {
		return err
	}
	later, err := unite(m.set.IDs, laterPieces)
	if err != nil {
		return err
	}
	earlier, err := unite(m.set.IDs, pieces)
	if err != nil {
		return err
	}
	rest, err := bitmapagg.Difference(earlier, later)
	if err != nil {
		return err
	}
	defer w.list(whole)
	return w.addSource(ctx, m.shelf.Series.key(), rest)
}
