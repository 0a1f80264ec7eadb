package sets

import (
	"context"
	"time"
)

const (
	upkeepEvery = 30 * time.Second
	// A save frees the files of merged runs, and writes all the runs in memory again.
	saveEvery = 5 * time.Minute
)

// keepUp expires, does the merges that are too long for a commit, and saves.
func (s *Store) keepUp(ctx context.Context) {
	tick, save := time.NewTicker(upkeepEvery), time.NewTicker(saveEvery)
	defer tick.Stop()
	defer save.Stop()
	failed := map[place]bool{} // left alone until the next tick
	for ctx.Err() == nil {
		if s.mergeLight(ctx, failed) {
			s.nudge()
		} else if m, unpin := s.startJob(failed); m != nil {
			if err := s.doJob(ctx, m, unpin); err != nil {
				s.report(ctx, err)
				failed[m.place] = true
			}
			s.nudge()
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-tick.C:
			clear(failed)
			s.writing.Lock()
			s.expire()
			s.writing.Unlock()
		case <-save.C:
			s.writing.Lock()
			s.report(ctx, s.save())
			s.writing.Unlock()
		}
	}
}

func (s *Store) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Store) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.metrics.upkeepFailures.Inc()
		s.opts.Logger.Error("the set store's upkeep failed, and will be tried again", "error", err)
	}
}

// mergeLight does many of the merges that are too light for a job each, and reports whether
// more may be due. A job looks at every shelf, and retention loosens three of each set at once.
func (s *Store) mergeLight(ctx context.Context, failed map[place]bool) (more bool) {
	const maxMerges = 1000
	s.writing.Lock()
	defer s.writing.Unlock()
	var merges []*merge
	var weight int64
	for at, sh := range s.state.shelves {
		m := s.plan(at, sh, anyWeight)
		if m == nil || failed[at] || m.weight() > s.limits.quick/64 {
			continue
		}
		merges = append(merges, m)
		weight += m.weight()
		more = len(merges) == maxMerges || weight > s.limits.quick
		if more {
			break
		}
	}
	if len(merges) == 0 {
		return false
	}
	d := s.state.draft()
	for _, m := range merges {
		if err := s.mergeNow(ctx, d, m); err != nil {
			s.report(ctx, err)
			failed[m.place] = true
		}
	}
	s.install(d)
	s.report(ctx, s.spill(ctx))
	return more
}

// startJob takes on the lightest merge that is due, if there is one.
func (s *Store) startJob(failed map[place]bool) (lightest *merge, unpin func()) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for setID, t := range s.state.Sets {
		for id, sh := range t.Shelves {
			m := s.plan(place{setID, id}, sh, anyWeight)
			if m != nil && !failed[m.place] && (lightest == nil || m.weight() < lightest.weight()) {
				lightest = m
			}
		}
	}
	if s.job = lightest; lightest != nil {
		_, unpin = s.pin()
	}
	return lightest, unpin
}

func (s *Store) doJob(ctx context.Context, m *merge, unpin func()) error {
	merged, err := s.perform(ctx, m)
	unpin()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.job = nil
	if err != nil {
		_ = s.packs.remove(m.output) // at once, since the disk may be full; there may be no file
		return err
	}
	d := s.state.draft()
	if err := s.finish(d, m, merged); err != nil {
		return err
	}
	s.install(d)
	// Until the state is saved, the inputs' files take room too.
	if merged.Size > maxUnsavedBytes {
		return s.save()
	}
	return nil
}

// tidy does the quick merges that an installed draft has made due.
func (s *Store) tidy(ctx context.Context, after *draft) {
	defer s.countWork(time.Now())
	d := s.state.draft()
	for setID, t := range after.edited {
		for id, sh := range t.Shelves {
			at := place{setID, id}
			if m := s.plan(at, sh, s.limits.quick); m != nil {
				s.report(ctx, s.mergeNow(ctx, d, m))
			}
			if s.plan(at, d.Sets[setID].Shelves[id], anyWeight) != nil {
				s.nudge()
			}
		}
	}
	s.install(d)
	s.report(ctx, s.spill(ctx))
}

func (s *Store) mergeNow(ctx context.Context, d *draft, m *merge) error {
	merged, err := s.perform(ctx, m)
	if err != nil {
		return err
	}
	defer s.spillDraft(ctx, d)
	return s.finish(d, m, merged)
}
