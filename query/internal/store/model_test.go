package store

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// sums is the naive model of one row.
type sums struct {
	value         big.Int
	min, max, sum float64
	buckets       map[string]int64
}

func (s *sums) String() string { return fmt.Sprint(&s.value, s.min, s.max, s.sum, s.buckets) }

// model is a map of sums.
type model map[string]*sums

func (m model) add(key string, value *big.Int, low, high, sum float64, buckets []wire.Bucket) {
	s := m[key]
	if s == nil {
		s = &sums{min: low, max: high, buckets: map[string]int64{}}
		m[key] = s
	}
	s.value.Add(&s.value, value)
	s.min, s.max, s.sum = min(s.min, low), max(s.max, high), s.sum+sum
	for _, b := range buckets {
		bounds := fmt.Sprint(b.LE)
		if b.GT != nil {
			bounds = fmt.Sprint(*b.GT, b.LE)
		}
		s.buckets[bounds] += b.Count
	}
}

func (m model) addEvent(key string, e wire.Event) {
	value := e.Value + e.Count
	for _, b := range e.Buckets {
		value += b.Count
	}
	m.add(key, big.NewInt(value), e.Min, e.Max, e.Sum, e.Buckets)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

var modelTags = []string{"app", "App", "path", "user", "zone", "x1", "x2"}

func randomEvent(r *rand.Rand, at time.Time) wire.Event {
	width := pick(r, int64(10_000), 60_000, 60_000, 90*60_000)
	e := wire.Event{Kind: pick(r, kinds...), Name: "m", WindowStart: floor(at.UnixMilli(), width), WindowMS: width, Tags: map[string]string{}}
	for _, tag := range modelTags[:5] {
		e.Tags[tag] = pick(r, "a", "b", "ab", "")
	}
	if r.IntN(3) == 0 {
		for i := range 4 {
			e.Tags[fmt.Sprint("x", i)] = pick(r, "a", "a", "a", "b")
		}
	}
	maps.DeleteFunc(e.Tags, func(_, text string) bool { return text == "" })
	switch e.Kind {
	case wire.KindCounter:
		e.Value = pick(r, math.MaxInt64, math.MaxInt64, math.MinInt64, 0, r.Int64N(1000))
	case wire.KindGauge:
		e.Min, e.Max, e.Sum, e.Count = -float64(r.IntN(99)), float64(r.IntN(99)), float64(r.IntN(99)), 1+r.Int64N(9)
	default:
		for _, le := range []float64{0.5, 2, math.Inf(1)}[r.IntN(3):] {
			e.Buckets = append(e.Buckets, wire.Bucket{GT: pick(r, nil, new(math.Inf(-1)), new(0.25)), LE: le, Count: r.Int64N(9)})
		}
	}
	return e
}

func randomQuestion(r *rand.Rand, now time.Time) Question {
	ago := func() time.Duration {
		return time.Duration(r.Int64N(int64(pick(r, 4*time.Hour, 60*time.Hour, 300*time.Hour))))
	}
	q := Question{Name: "m", Kind: pick(r, kinds...), Lenient: true, Without: r.IntN(12) == 0, Top: pick(r, 0, 0, 1, 3), From: now.Add(-ago())}
	q.To = pick(r, now.Add(time.Hour), q.From.Add(ago()))
	q.Step = pick(r, 0, 0, 5*time.Minute, 100*time.Minute, 24*time.Hour)
	for range r.IntN(3) {
		q.By = append(q.By, pick(r, modelTags...))
	}
	for range r.IntN(3) {
		m := ask.Matcher{Tag: pick(r, modelTags...), Op: pick(r, ask.Equal, ask.NotEqual), Value: pick(r, "a", "b", "")}
		if r.IntN(2) == 0 {
			m.Op, m.Value = pick(r, ask.Regexp, ask.NotRegexp), pick(r, "a.*", "b|", ".+", ".*", "(?i)B")
		}
		q.Where = append(q.Where, m)
	}
	return q
}

// checkAnswer compares an answer with the events in the range that it says it has used.
// Unless exactSteps is set, it compares only what a group's steps add up to.
func checkAnswer(t *testing.T, q Question, a Answer, events []wire.Event, loc *time.Location, exactSteps bool) {
	t.Helper()
	if a.From.After(q.From) || a.To.Before(q.To) || a.Step < q.Step || q.From.Sub(a.From) > 96*time.Hour || a.To.Sub(q.To) > 96*time.Hour {
		t.Fatalf("%+v: the range used is %v to %v by %v", q, a.From, a.To, a.Step)
	}
	edges := []time.Time{a.From}
	for _, row := range a.Rows {
		if exactSteps && a.Step > 0 {
			edges = append(edges, row.Time)
		}
	}
	slices.SortFunc(edges, time.Time.Compare)
	key := func(tags map[string]string, at time.Time) string {
		edge := edges[sort.Search(len(edges), func(i int) bool { return edges[i].After(at) })-1]
		end := edge.Add(a.Step)
		if byDate := edge.In(loc).AddDate(0, 0, int(a.Step.Hours()/24)); byDate.After(end) {
			end = byDate
		}
		if exactSteps && a.Step > 0 && !at.Before(end) {
			return fmt.Sprint(tags, " in a step without a row: ", at)
		}
		return fmt.Sprint(tags, edge)
	}
	got, want, gotGroups, wantGroups, total := model{}, model{}, model{}, model{}, model{}
	var order []string
	for _, row := range a.Rows {
		got.add(key(row.Tags, row.Time), row.Value, row.Min, row.Max, row.Sum, row.Buckets)
		gotGroups.add(fmt.Sprint(row.Tags), row.Value, 0, 0, 0, nil)
		order = append(order, fmt.Sprint(row.Tags))
	}
	total.add("", new(big.Int), 0, 0, 0, nil)
	for _, e := range events {
		at := utc(e.WindowStart)
		if e.Kind != q.Kind || at.Before(a.From) || !at.Before(a.To) || slices.ContainsFunc(q.Where, func(m ask.Matcher) bool {
			matches, _ := m.Compile()
			return !matches(e.Tags[m.Tag])
		}) {
			continue
		}
		tags := maps.Clone(e.Tags)
		maps.DeleteFunc(tags, func(tag, _ string) bool { return slices.Contains(q.By, tag) == q.Without })
		total.addEvent("", e)
		if wantGroups.addEvent(fmt.Sprint(tags), e); gotGroups[fmt.Sprint(tags)] != nil {
			want.addEvent(key(tags, at), e)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) || a.Total.Cmp(&total[""].value) != 0 {
		t.Fatalf("%+v\nused %v to %v by %v\n got %v in all %v\nwant %v in all %v", q, a.From, a.To, a.Step, got, a.Total, want, &total[""].value)
	}
	largest := slices.SortedFunc(maps.Values(wantGroups), func(a, b *sums) int { return b.value.Cmp(&a.value) })
	if q.Top > 0 {
		largest = largest[:min(q.Top, len(largest))]
	}
	if !slices.EqualFunc(slices.Compact(order), largest, func(group string, s *sums) bool { return gotGroups[group].value.Cmp(&s.value) == 0 }) {
		t.Fatalf("%+v\n got the groups %v\nwant the values of %v", q, order, largest)
	}
}

func TestAgainstAMapOfSums(t *testing.T) {
	for seed, c := range []struct {
		zones []string // in turn
		start string
	}{
		{[]string{"Asia/Kolkata"}, "2026-03-02"},
		{[]string{"America/Havana"}, "2026-03-05"},      // a midnight is skipped
		{[]string{"Australia/Lord_Howe"}, "2026-04-01"}, // the clocks go back half an hour
		{[]string{"UTC", "Asia/Kathmandu", "America/Los_Angeles"}, "2026-03-05"},
	} {
		t.Run(c.zones[0], func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			start, err := time.Parse(time.DateOnly, c.start)
			must(t, err)
			f := openFixture(t, t.TempDir(), "", MinMemoryBytes, start)
			oneZone, keptDays := len(c.zones) == 1, 6
			if !oneZone {
				keptDays = 100 // which events are left at the edge would depend on when each was rolled up
			}
			var events []wire.Event
			const rounds = 6
			for round := range rounds {
				f.configure(fmt.Sprintf("{time_zone: %s, retention: {windows: 2h, hours: 2d, days: %dd}, query: {max_steps: 100000}}",
					c.zones[round*len(c.zones)/rounds], keptDays))
				loc := f.Config().Location()
				f.clock.Add(r.Int64N(3 * dayMS))
				for i := range 2 {
					var batch []wire.Event
					at := f.now().Add(-time.Duration(r.Int64N(int64(pick(r, time.Hour, 200*time.Hour)))))
					for range 40 {
						batch = append(batch, randomEvent(r, pick(r, at, f.now()).Add(-time.Duration(r.Int64N(int64(2*time.Hour))))))
					}
					checkpoint := fmt.Sprint(round, i)
					must(t, f.Commit(t.Context(), batch, []byte(checkpoint)))
					events = append(events, batch...)
					if r.IntN(6) == 0 {
						f.reopen()
					}
					if string(f.Checkpoint()) != checkpoint {
						t.Fatalf("the checkpoint is %q, want %q", f.Checkpoint(), checkpoint)
					}
				}
				f.wait(0)
				oldest := f.now().Add(-time.Duration(keptDays) * 24 * time.Hour).In(loc).Format(time.DateOnly)
				events = slices.DeleteFunc(events, func(e wire.Event) bool { return dateOf(e.WindowStart+e.WindowMS-1, loc) < oldest })
				for range 3 {
					q := randomQuestion(r, f.now())
					checkAnswer(t, q, f.ask(q), events, loc, false)
				}
				q := whole(Question{Kind: pick(r, kinds...), By: modelTags})
				checkAnswer(t, q, f.ask(q), events, loc, false)
			}
			if f.count("hours") == 0 || f.count("days") == 0 || oneZone && len(events) == rounds*80 {
				t.Error("nothing was rolled up, or nothing expired")
			}
		})
	}
}

// With windows that fit into hours, and one zone, each event is also in the right step.
func TestStepsAgainstAMapOfSums(t *testing.T) {
	for seed, zone := range []string{"Asia/Kolkata", "America/Havana"} {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		f := openFixture(t, t.TempDir(), fmt.Sprintf("{time_zone: %s, retention: {windows: 3h, hours: 1d}}", zone), MinMemoryBytes, noon.AddDate(0, 0, 10))
		var events []wire.Event
		for range 600 {
			e := randomEvent(r, f.now().Add(-time.Duration(r.Int64N(int64(pick(r, 6*time.Hour, 200*time.Hour))))))
			if e.WindowMS < hourMS {
				events = append(events, e)
			}
		}
		f.commit(events...)
		f.wait(0)
		for range 20 {
			q := randomQuestion(r, f.now())
			q.Calendar = r.IntN(2) == 0
			q.Step, q.Without = pick(r, 5*time.Minute, 100*time.Minute, 24*time.Hour, 48*time.Hour), false
			checkAnswer(t, q, f.ask(q), events, f.Config().Location(), true)
		}
	}
}
