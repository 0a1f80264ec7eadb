package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// lateness is how far back a batch is taken to be dated when nothing tells: HiCam's
// clients retry for this long.
const lateness = time.Hour

// beforeLateness returns the oldest window of the batches acknowledged from t on.
// Zero, for not known, stays zero.
func beforeLateness(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-lateness)
}

// account is what is known of a store's completeness. It is part of the checkpoint.
type account struct {
	// AsOf is a time before which every acknowledged batch is in the store, or in a gap.
	AsOf time.Time `json:"as_of,omitzero"`
	Gaps []gap     `json:"gaps,omitempty"`
	// Overdue are the gaps of the reducers that are no longer waited for. They close if those return.
	Overdue []ask.Gap `json:"overdue,omitempty"`
	// Doubts are the windows that no progress record accounts for, by the run, the
	// reducer or the denial that is the cause.
	Doubts map[string]ask.Gap `json:"doubts,omitempty"`
	// Checked counts, for each run that a record has listed, the ids that were looked for.
	Checked map[string]uint64 `json:"checked,omitempty"`
	// Reducers outlasts the loss of the progress topic.
	Reducers roster `json:"reducers,omitempty"`
}

type gap struct {
	ask.Gap
	// Found is when this process noticed it.
	found time.Time
	// IDs, if set, include the missing ones. The gap closes if they come after all.
	IDs *idRange `json:"ids,omitempty"`
	// Offsets is set on a gap in Kafka's offsets until ids have told what it cost.
	Offsets *offsetLoss `json:"offsets,omitempty"`
}

type idRange struct {
	Run   string `json:"run"`
	First uint64 `json:"first"`
	End   uint64 `json:"end"`
	// Sender is as a sentence names it.
	Sender string `json:"sender"`
}

type offsetLoss struct {
	// After is the store's AsOf when the loss was noticed.
	After   time.Time `json:"after,omitzero"`
	Expired bool      `json:"expired,omitempty"`
}

// missingFunc counts the ids of a run, from first up to and without end, that the store lacks.
type missingFunc func(run string, first, end uint64) uint64

const deniedDoubt = "denied"

func runDoubt(run string) string    { return "run " + run }
func reducerDoubt(id string) string { return "reducer " + id }

// doubt widens a doubt, and reports whether it is new.
func (a *account) doubt(cause string, g ask.Gap) bool {
	old, known := a.Doubts[cause]
	if known {
		g.From, g.To = earlier(old.From, g.From), later(old.To, g.To)
	}
	a.Doubts[cause] = g
	return !known
}

// doubtUnlisted notes the events of runs that no record has listed. An import writes
// its record after its events, and is not acknowledged without it.
func (a *account) doubtUnlisted(events []wire.Event) {
	for i := range events {
		e := &events[i]
		run, _, _ := wire.SplitEventID(e.ID) // the reader has checked it
		if _, listed := a.Checked[run]; listed || e.Import != nil {
			continue
		}
		from, to := time.UnixMilli(e.WindowStart), time.UnixMilli(e.WindowStart+e.WindowMS)
		if !isDate(from) || !isDate(to) {
			continue // the stores pass over it too
		}
		a.doubt(runDoubt(run), ask.Gap{
			From: from, To: to,
			Detail: "some events came with no progress record, as from a reducer of the first release or one that may not write that topic",
		})
	}
}

// isDate reports whether a checkpoint can hold a time. JSON's have years of four digits.
func isDate(t time.Time) bool { return t.Year() >= 1 && t.Year() <= 9999 }

// audit names a gap for the ids of a run that were delivered and are not in the store.
// It reports whether there are any.
func (a *account) audit(sender string, d wire.Delivered, missing missingFunc, now time.Time) (lost bool) {
	first := a.Checked[d.Run]
	for _, span := range d.Spans {
		if missing(d.Run, first, span.End) > 0 {
			a.addIDs(gap{
				Gap: ask.Gap{From: time.UnixMilli(span.From), To: time.UnixMilli(span.To)}, found: now,
				IDs: &idRange{Run: d.Run, First: first, End: span.End, Sender: sender},
			})
			lost = true
		}
		first = max(first, span.End)
	}
	a.Checked[d.Run] = first
	return lost
}

// addIDs joins a gap to the last one, if that is of the same run and its windows touch.
func (a *account) addIDs(g gap) {
	if n := len(a.Gaps); n > 0 {
		last := &a.Gaps[n-1]
		if last.IDs != nil && last.IDs.Run == g.IDs.Run && last.IDs.End == g.IDs.First && !last.To.Before(g.From) && !g.To.Before(last.From) {
			last.From, last.To, last.found = earlier(last.From, g.From), later(last.To, g.To), g.found
			last.IDs.End = g.IDs.End
			return
		}
	}
	a.Gaps = append(a.Gaps, g)
}

// recount says in each gap of ids how many are missing, and closes those with none.
// It reports whether it closed any.
func (a *account) recount(missing missingFunc) bool {
	var open []gap
	for _, g := range a.Gaps {
		if g.IDs != nil {
			n := missing(g.IDs.Run, g.IDs.First, g.IDs.End)
			if n == 0 {
				continue
			}
			g.Detail = fmt.Sprintf("%d of the events from %s never reached the store, or were lost from it", n, g.IDs.Sender)
		}
		open = append(open, g)
	}
	closed := len(open) < len(a.Gaps)
	a.Gaps = open
	return closed
}

// addLoss takes a gap that stays. One that it touches and that has the same detail is the same, perhaps grown.
// It reports whether anything changed.
func (a *account) addLoss(loss ask.Gap) bool {
	i := slices.IndexFunc(a.Gaps, func(g gap) bool { return g.Detail == loss.Detail && !g.From.After(loss.To) && !loss.From.After(g.To) })
	if i < 0 {
		a.Gaps = append(a.Gaps, gap{Gap: loss})
		return true
	}
	g := &a.Gaps[i]
	grown := loss.From.Before(g.From) || loss.To.After(g.To)
	g.From, g.To = earlier(g.From, loss.From), later(g.To, loss.To)
	return grown
}

// addOffsets notes that Kafka no longer has records that were not read. They can be of
// any earlier window. One outage shows in every partition, and is one gap.
func (a *account) addOffsets(loss *sink.GapError, now time.Time) {
	i := slices.IndexFunc(a.Gaps, func(g gap) bool { return g.Offsets != nil })
	if i < 0 {
		i = len(a.Gaps)
		a.Gaps = append(a.Gaps, gap{Gap: ask.Gap{Detail: loss.Error()}, Offsets: &offsetLoss{After: a.AsOf, Expired: true}})
	}
	g := &a.Gaps[i]
	g.To, g.found = later(g.To, loss.Before), now
	g.Offsets.Expired = g.Offsets.Expired && loss.Expired
}

// resolveOffsets decides on a gap in offsets, once the progress records that were
// written before it was noticed have been audited. If those account for all that Kafka
// could have had, the gaps of ids say exactly what it cost, which may be nothing.
// Otherwise it stays. recordsFrom is the time of the oldest record that was read.
func (a *account) resolveOffsets(audited, recordsFrom time.Time) (decided, stays bool) {
	i := slices.IndexFunc(a.Gaps, func(g gap) bool { return g.Offsets != nil && !g.found.After(audited) })
	if i < 0 {
		return false, false
	}
	g := &a.Gaps[i]
	after := g.Offsets.After
	doubted := slices.ContainsFunc(slices.Collect(maps.Values(a.Doubts)), func(d ask.Gap) bool { return d.To.After(beforeLateness(after)) })
	// The progress topic can have been lost along with the events, but it does not expire.
	recordsKept := !recordsFrom.IsZero() && !recordsFrom.After(after)
	explained := g.Offsets.Expired && slices.ContainsFunc(a.Gaps, func(other gap) bool { return other.IDs != nil && !other.found.Before(g.found) })
	if !after.IsZero() && !doubted && (recordsKept || explained) {
		a.Gaps = slices.Delete(a.Gaps, i, i+1)
		return true, false
	}
	g.Offsets = nil
	return true, true
}

// allGaps returns the gaps as answers show them.
func (a *account) allGaps() []ask.Gap {
	all := slices.Clone(a.Overdue)
	for _, g := range a.Gaps {
		all = append(all, g.Gap)
	}
	return merge(all)
}

// merge sorts gaps, and joins those that overlap. The details of the first three remain.
func merge(gaps []ask.Gap) (merged []ask.Gap) {
	slices.SortFunc(gaps, func(a, b ask.Gap) int { return cmp.Or(a.From.Compare(b.From), strings.Compare(a.Detail, b.Detail)) })
	var details []string // of the last merged
	for _, g := range gaps {
		if len(merged) == 0 || g.From.After(merged[len(merged)-1].To) {
			merged, details = append(merged, g), nil
		}
		if !slices.Contains(details, g.Detail) && len(details) <= 3 {
			details = append(details, g.Detail)
		}
		if len(details) > 3 {
			details[3] = "and more"
		}
		last := &merged[len(merged)-1]
		last.To, last.Detail = later(last.To, g.To), strings.Join(details, "; ")
	}
	return merged
}
