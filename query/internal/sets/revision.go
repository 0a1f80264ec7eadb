package sets

import "context"

// Revision returns about the revision that totals would get now. It waits for no commit.
func (s *Store) Revision() int64 {
	st, _ := s.current()
	return max(s.revisionTime(s.calendar()).UnixMicro(), st.Revision)
}

// Outrank takes over from another store, which has published up to that revision. Every
// total is then published again with a higher one, since the other may have been behind.
func (s *Store) Outrank(ctx context.Context, revision int64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if revision <= s.state.Revision {
		return nil
	}
	if _, err := s.enter(ctx, record{Checkpoint: s.state.Checkpoint, Revision: revision}); err != nil {
		return err
	}
	d := s.state.draft()
	d.Published = 0
	s.install(d)
	return nil
}
