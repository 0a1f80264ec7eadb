package sets

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

const (
	// Windows answer for an hour, and a little more so that "-1h" is within it.
	windowsAnswer = time.Hour + time.Minute
	windowsKept   = windowsAnswer + time.Minute

	maxWindowStart = 250e12 // in the year 9892
)

// An arrival is an event that the store takes, with all that depends on the
// clock and the configuration settled, so that a replay does the same.
type arrival struct {
	Set     setID
	Series  series
	Day     day
	Window  shelfID // zero unless it is recent
	Import  *wire.Import
	Partial []byte

	key     series
	members *bitmapagg.Set
}

// A refusal is the events of one commit that are passed over for one reason.
type refusal struct {
	events int
	first  error
}

func (c calendar) admit(events []wire.Event) (arrivals []arrival, refused map[string]refusal) {
	refused = map[string]refusal{}
	for i := range events {
		e, reason := &events[i], dropInvalid
		a, err := c.arrival(e)
		if err == nil && a.Day < c.oldest {
			reason, err = dropRetention, c.tooOld(a.Day)
		}
		if err == nil {
			arrivals = append(arrivals, a)
			continue
		}
		r := refused[reason]
		if r.events++; r.first == nil {
			r.first = fmt.Errorf("event %.60q of %.60q: %w", e.ID, e.Name, err)
		}
		refused[reason] = r
	}
	return arrivals, refused
}

func (c calendar) tooOld(d day) error {
	return fmt.Errorf("%s is outside retention: sets are kept for %v (retention.sets), so from %s on", d, c.Retention.Sets, c.oldest)
}

func (c calendar) arrival(e *wire.Event) (a arrival, err error) {
	if e.Kind != wire.KindSet {
		return a, fmt.Errorf("its kind is %.20q, not set", e.Kind)
	}
	if err := checkSeries(e.Name, e.Tags); err != nil {
		return a, err
	}
	if e.WindowStart < 0 || e.WindowStart > maxWindowStart || e.WindowMS <= 0 || e.WindowMS > maxWindowStart {
		return a, errors.New("its window is out of range")
	}
	a = arrival{Series: seriesOf(e.Tags), Day: dayOf(time.UnixMilli(e.WindowStart), c.zone), Import: e.Import, Partial: e.Partial}
	if err := a.decode(); err != nil {
		return a, err
	}
	if a.Set = (setID{e.Name, a.members.Type()}); a.Set.IDs.String() != e.IDs {
		return a, fmt.Errorf("it says %.20q ids, and its partial has %s ids", e.IDs, a.Set.IDs)
	}
	if e.Import != nil {
		var ok bool
		if a.Day, ok = parseDay(e.Import.Day); !ok || e.Import.Revision <= 0 || e.Import.Part < 0 {
			return a, errors.New("its import has no valid day, revision or part")
		}
	} else if id := (shelfID{Kind: window, StartMS: e.WindowStart, WidthMS: e.WindowMS}); !c.windowExpired(id) {
		a.Window = id
	}
	return a, nil
}

func (a *arrival) decode() (err error) {
	a.key = a.Series.key()
	a.members, err = bitmapagg.Read(bytes.NewReader(a.Partial))
	return err
}

func (c calendar) windowExpired(id shelfID) bool {
	return !c.clock.MayBeWithin(time.UnixMilli(id.StartMS+id.WidthMS), windowsKept)
}
