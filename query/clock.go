package query

import "github.com/hicam/hicam/internal/clock"

func (s *Service) openClock() error {
	s.clock = clock.Open(clock.Options{File: s.path(clockFile), Logger: s.opts.Logger})
	s.clock.Expose(s.opts.Metrics, "query")
	s.closers = append(s.closers, s.clock.Close)
	return nil
}

// keepClock comes after the stores are open: they tell a clock that has no file yet
// what time to expect.
func (s *Service) keepClock() error {
	s.loops.Go(func() { s.clock.Keep(s.running) })
	return nil
}
