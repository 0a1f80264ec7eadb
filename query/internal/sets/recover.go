package sets

import (
	"errors"
	"path/filepath"

	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
)

// highWaterFile is a [mark.HighWater] of the log's end, which tells a lost tail from a crash.
const highWaterFile = "high-water"

// openLog opens the log, and replays it on the saved state.
func (s *Store) openLog() (err error) {
	var reached []int64
	s.highWater, reached, err = mark.OpenHighWater(s.fs, filepath.Join(s.opts.Dir, highWaterFile), 1)
	if err != nil {
		return err
	}
	durable := s.state.LogEnd
	if reached != nil {
		durable = max(durable, reached[0])
	}
	s.log, err = seglog.Open(s.fs, filepath.Join(s.opts.Dir, logDir), durable)
	if err != nil {
		return errors.Join(err, s.highWater.Close())
	}
	err = s.log.Salvage(s.state.LogEnd, s.log.End(), s.replay, s.endLogAt)
	if err != nil {
		return errors.Join(err, s.closeLog())
	}
	return nil
}

// endLogAt gives up the log from some damage on. The later commits may be intact, but
// their checkpoints would claim the events of the damaged one. With the checkpoint from
// before it, the feed reads them all again, or names a gap.
func (s *Store) endLogAt(e *seglog.CorruptError) error {
	s.metrics.damage.Inc()
	s.opts.Logger.Error("the set store has lost its last commits; their events are read again from Kafka, or else named as a gap",
		"error", e, "set_aside", damage.SetAside(s.fs, s.opts.Dir, damage.Name(logDir, e.From, e.Remains), e.Remains))
	if err := s.log.Truncate(e.From); err != nil {
		return err
	}
	if err := s.highWater.Lower(e.From); err != nil {
		return err
	}
	return seglog.ErrStop
}

// stopLookups makes loose a period whose runs cannot be read, so that commits go on, and
// returns it. A week, month or quarter takes its days' runs in place of its own, and so
// loses nothing. A day has no such copy: questions that need its members fail.
func (s *Store) stopLookups(t *set, p Period, on day, cause error) *shelf {
	s.metrics.damage.Inc()
	s.opts.Logger.Error("a set's run cannot be read; a week, month or quarter is rebuilt from its days, and questions about a day may fail",
		"period", p, "day", on.String(), "error", cause)
	var runs []run
	for d, end := p.around(on); d < end; d++ {
		if sh := t.day(d); sh != nil {
			runs = append(runs, sh.Runs...)
		}
	}
	sh := t.edit(periodID(p, on))
	sh.Runs, sh.Loose = runs, true
	return sh
}

func (s *Store) closeLog() error { return errors.Join(s.log.Close(), s.highWater.Close()) }
