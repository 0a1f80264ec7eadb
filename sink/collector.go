package sink

import (
	"fmt"
	"time"

	"github.com/hicam/hicam/internal/idset"
	"github.com/hicam/hicam/wire"
)

// collector builds a batch.
type collector struct {
	Batch
	seen idset.Set // nil if the records are not events, and are to be taken as they are
}

// add takes one record. It returns an error, for skipped, if that is no event.
func (c *collector) add(data []byte) error {
	if c.seen == nil {
		c.Events = append(c.Events, Event{JSON: data})
		return nil
	}
	e, err := wire.ParseEvent(data)
	if err != nil {
		return err
	}
	run, n, err := wire.SplitEventID(e.ID)
	if err != nil {
		return err
	}
	if c.seen.Add(run, n) {
		c.Events = append(c.Events, Event{e, data})
	} else {
		c.Repeats++
	}
	return nil
}

func (c *collector) empty() bool { return len(c.Events)+c.Repeats+len(c.Problems) == 0 }

func (c *collector) skipped(place string, why error) {
	c.Problems = append(c.Problems, fmt.Errorf("%s: %w: %w", place, ErrBadRecord, why))
}

func (c *collector) gap(place string, before time.Time, why string) {
	c.Problems = append(c.Problems, &GapError{Before: before, place: place, why: why})
}

func (c *collector) expired(place string, before time.Time, why string) {
	c.Problems = append(c.Problems, &GapError{Before: before, Expired: true, place: place, why: why})
}
