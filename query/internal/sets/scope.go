package sets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
)

// maxRangeDays bounds the list of days without data.
const maxRangeDays = 100 * 366

// A scope is a Selection, checked and resolved against one state.
type scope struct {
	Coverage
	set   *set
	tests []func(series) bool

	byWindow   bool
	first, end day // the days that the range touches
}

// resolve widens the range to whole periods, if each is set. By lists further tags that must be known.
func (c calendar) resolve(st *state, sel Selection, by []string, each Period) (*scope, error) {
	ids, err := st.idType(sel)
	if err != nil {
		return nil, err
	}
	sc := &scope{Coverage: Coverage{IDs: ids, CountedAt: c.now}, set: st.Sets[setID{sel.Name, ids}]}
	tags := slices.Clone(by)
	for _, m := range sel.Where {
		test, err := m.Compile()
		if err != nil {
			return nil, err
		}
		tags, sc.tests = append(tags, m.Tag), append(sc.tests, func(s series) bool { return test(s.value(m.Tag)) })
	}
	for _, tag := range tags {
		if !sel.Lenient && !slices.Contains(sc.set.Tags, tag) {
			return nil, ask.Errorf(ask.ErrUnknown, "the set %q has no tag %.80q; it has %.400s", sel.Name, tag, cmp.Or(strings.Join(sc.set.Tags, ", "), "none"))
		}
	}
	return sc, sc.setRange(c, sel.From, sel.To, each)
}

// idTypes returns those for which a name has data.
func (st *state) idTypes(name string) (types []bitmapagg.IDType) {
	for ids := bitmapagg.Hash64; ids <= bitmapagg.Integer; ids++ {
		if st.Sets[setID{name, ids}].hasData() {
			types = append(types, ids)
		}
	}
	return types
}

func (st *state) idType(sel Selection) (bitmapagg.IDType, error) {
	switch types := st.idTypes(sel.Name); {
	case len(types) == 0:
		return 0, ask.Errorf(ask.ErrUnknown, "there is no set named %.80q", sel.Name)
	case sel.IDs == 0 && len(types) > 1:
		return 0, ask.Errorf(ask.ErrInvalid, "the set %q has had the id types %v, which cannot be counted together; choose one with ids", sel.Name, types)
	case sel.IDs != 0 && !slices.Contains(types, sel.IDs):
		return 0, ask.Errorf(ask.ErrUnknown, "the set %q has no %s ids, only %v", sel.Name, sel.IDs, types)
	default:
		return cmp.Or(sel.IDs, types[0]), nil
	}
}

func (sc *scope) setRange(c calendar, from, to time.Time, each Period) error {
	if from.IsZero() {
		from = c.today.start(c.zone)
	}
	if to.IsZero() {
		to = c.now
	}
	if to.Before(from) {
		return ask.Errorf(ask.ErrInvalid, "the range ends before it starts")
	}
	if each != "" && each != Day && !slices.Contains(longPeriods, each) {
		return ask.Errorf(ask.ErrInvalid, "%.40q is not a period; use day, week, month or quarter", each)
	}
	sc.first = dayOf(from, c.zone)
	sc.byWindow = each == "" && c.clock.Latest().Sub(from) <= windowsAnswer && !from.Equal(sc.first.start(c.zone))
	_, sc.end = each.around(max(sc.first, dayOf(to.Add(-1), c.zone)))
	if sc.first, _ = each.around(sc.first); min(sc.end, c.today)-sc.first > maxRangeDays {
		return ask.Errorf(ask.ErrLimit, "the range starts more than 100 years ago; sets are kept from %s on", c.oldest)
	}
	if sc.byWindow {
		sc.From, sc.To = from.In(c.zone), to.In(c.zone)
		sc.widenToWindows(c.zone)
	} else {
		sc.From, sc.To = sc.first.start(c.zone), sc.end.start(c.zone)
		sc.noteZones(c.zone)
		if sc.first < c.oldest {
			sc.Warnings = append(sc.Warnings, fmt.Sprintf("The range starts outside retention: sets are kept from %s on.", c.oldest))
		}
	}
	for d := sc.first; d < min(sc.end, c.today+1); d++ {
		if sc.set.day(d) == nil {
			sc.DaysWithoutData = append(sc.DaysWithoutData, d.String())
		}
	}
	return nil
}

func (sc *scope) widenToWindows(zone *time.Location) {
	for _, id := range sc.windows(sc.From, sc.To) {
		if start := time.UnixMilli(id.StartMS); start.Before(sc.From) {
			sc.From = start.In(zone)
		}
		if end := time.UnixMilli(id.StartMS + id.WidthMS); end.After(sc.To) {
			sc.To = end.In(zone)
		}
	}
}

// noteZones owns up to days that were filled under another time zone. Their
// members cannot be told apart by the hour, so they keep their dates.
func (sc *scope) noteZones(zone *time.Location) {
	var days []day
	var other string
	for _, d := range sc.days(sc.first, sc.end) {
		for _, name := range sc.set.day(d).Zones {
			if name == zone.String() {
				continue
			}
			days, other = append(days, d), name
			if d != sc.first && d != sc.end-1 {
				continue
			}
			old, err := time.LoadLocation(name)
			if err != nil {
				continue // the warning names it all the same
			}
			mixed := len(sc.set.day(d).Zones) > 1
			if from := d.start(old); d == sc.first && (!mixed || from.Before(sc.From)) {
				sc.From = from.In(zone)
			}
			if to := (d + 1).start(old); d == sc.end-1 && (!mixed || to.After(sc.To)) {
				sc.To = to.In(zone)
			}
		}
	}
	if days != nil {
		sc.Warnings = append(sc.Warnings, fmt.Sprintf("The time zone is now %s, but days from %s to %s have members that were dated in %s.",
			zone, days[0], days[len(days)-1], other))
	}
}

func (sc *scope) matches(s series) bool {
	return !slices.ContainsFunc(sc.tests, func(test func(series) bool) bool { return !test(s) })
}
