package prom

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/wire"
)

// A naive vector maps a series' tags to its value. The model has no use for names.
type (
	naiveTags   struct{ app, op, zone string }
	naiveVector map[naiveTags]float64
)

// A naiveQuery is a text, and what it means at one time. It goes through all events for each.
type naiveQuery struct {
	text string
	at   func(time.Time) naiveVector
}

type naiveModel struct {
	*rand.Rand
	events []wire.Event
}

func pick[T any](m *naiveModel, from ...T) T { return from[m.IntN(len(from))] }

func newNaiveModel(seed uint64) *naiveModel {
	m := &naiveModel{Rand: rand.New(rand.NewPCG(seed, 1))}
	for range 500 {
		window := minutesAgo(1 + m.IntN(45))
		tags := []string{"app=" + pick(m, "a", "b", "c|d", "é", "e"), "op=" + pick(m, "read", "write"), "zone=" + pick(m, "", "dca", "gcp")}
		m.events = append(m.events, counter("c", window, m.Int64N(1<<40)-1<<37, tags...),
			gauge("g", window, []float64{m.NormFloat64(), m.NormFloat64(), 9 * m.Float64()}[m.IntN(3):], tags...))
	}
	return m
}

// windows returns each series' events that end in a range, by window, oldest first.
func (m *naiveModel) windows(name string, matches func(naiveTags) bool, after, upTo time.Time) map[naiveTags][]wire.Event {
	all := map[naiveTags][]wire.Event{}
	for _, e := range m.events {
		tags, end := naiveTags{e.Tags["app"], e.Tags["op"], e.Tags["zone"]}, time.UnixMilli(e.WindowStart+e.WindowMS)
		if e.Name != name || !end.After(after) || end.After(upTo) || !matches(tags) {
			continue
		}
		i, found := slices.BinarySearchFunc(all[tags], e, func(a, b wire.Event) int { return int(a.WindowStart - b.WindowStart) })
		if !found {
			all[tags] = slices.Insert(all[tags], i, e)
			continue
		}
		w := &all[tags][i]
		w.Value, w.Sum, w.Count, w.Min, w.Max = w.Value+e.Value, w.Sum+e.Sum, w.Count+e.Count, min(w.Min, e.Min), max(w.Max, e.Max)
	}
	return all
}

func (m *naiveModel) selector() (string, func(naiveTags) bool) {
	early := regexp.MustCompile(`^(a|c.*)$`)
	choices := map[string]func(naiveTags) bool{
		``:                          func(naiveTags) bool { return true },
		`{op="read"}`:               func(t naiveTags) bool { return t.op == "read" },
		`{zone!="dca"}`:             func(t naiveTags) bool { return t.zone != "dca" },
		`{zone="",app!="é"}`:        func(t naiveTags) bool { return t.zone == "" && t.app != "é" },
		`{app=~"a|c.*",zone=~".*"}`: func(t naiveTags) bool { return early.MatchString(t.app) },
		`{app!~"a|c.*",zone=~".+"}`: func(t naiveTags) bool { return !early.MatchString(t.app) && t.zone != "" },
	}
	text := pick(m, slices.Sorted(maps.Keys(choices))...)
	return text, choices[text]
}

func (m *naiveModel) rollup() naiveQuery {
	name, fn := "c", pick(m, "increase", "increase", "rate", "rate", "irate")
	if m.IntN(2) == 0 {
		name, fn = pick(m, "c", "g"), pick(m, "sum", "min", "max", "avg", "count", "last")+"_over_time"
	}
	where, matches := m.selector()
	span, offset := pick(m, time.Minute, 90*time.Second, 5*time.Minute, 7*time.Minute), pick(m, 0, 0, 3*time.Minute, 100*time.Second)
	text := fmt.Sprintf("%s(%s%s[%v] offset %v)", fn, name, where, span, offset)
	return naiveQuery{text, func(t time.Time) naiveVector {
		t, v := t.Add(-offset), naiveVector{}
		for tags, windows := range m.windows(name, matches, t.Add(-span), t) {
			sum, count, low, high, last := 0.0, 0.0, math.Inf(1), math.Inf(-1), 0.0
			for _, w := range windows {
				if name == "c" {
					w.Sum, w.Count, w.Min, w.Max = float64(w.Value), 1, float64(w.Value), float64(w.Value)
				}
				sum, count, low, high, last = sum+w.Sum, count+float64(w.Count), min(low, w.Min), max(high, w.Max), w.Sum/float64(w.Count)
			}
			covered := t.Truncate(time.Minute).Sub(t.Add(-span).Truncate(time.Minute)).Seconds()
			samples, latest := count, last
			if name == "c" && count < covered/60 { // a counter's idle windows are zeros
				samples, low, high = covered/60, min(low, 0), max(high, 0)
			}
			if windows[len(windows)-1].WindowStart != t.Truncate(time.Minute).Add(-time.Minute).UnixMilli() {
				latest = 0
			}
			v[tags] = map[string]float64{
				"increase": sum, "rate": sum / covered, "irate": latest / 60,
				"sum": sum, "min": low, "max": high, "avg": sum / samples, "count": count, "last": last,
			}[strings.TrimSuffix(fn, "_over_time")]
		}
		return v
	}}
}

func (m *naiveModel) grouping(by, without string) (string, func(naiveTags) naiveTags) {
	switch m.IntN(5) {
	case 0:
		return by + " ()", func(naiveTags) naiveTags { return naiveTags{} }
	case 1:
		return by + " (app)", func(t naiveTags) naiveTags { return naiveTags{app: t.app} }
	case 2:
		return by + " (zone, op)", func(t naiveTags) naiveTags { return naiveTags{op: t.op, zone: t.zone} }
	case 3:
		return without + " (op)", func(t naiveTags) naiveTags { return naiveTags{app: t.app, zone: t.zone} }
	}
	return without + " ()", func(t naiveTags) naiveTags { return t }
}

func (m *naiveModel) aggregate(in naiveQuery, modifier string, groupOf func(naiveTags) naiveTags) naiveQuery {
	op := pick(m, "sum", "sum", "sum", "min", "max", "avg", "count")
	return naiveQuery{fmt.Sprintf("%s %s (%s)", op, modifier, in.text), func(t time.Time) naiveVector {
		groups, v := map[naiveTags][]float64{}, naiveVector{}
		for tags, value := range in.at(t) {
			groups[groupOf(tags)] = append(groups[groupOf(tags)], value)
		}
		for tags, values := range groups {
			sum, n := 0.0, float64(len(values))
			for _, value := range values {
				sum += value
			}
			v[tags] = map[string]float64{"sum": sum, "min": slices.Min(values), "max": slices.Max(values), "avg": sum / n, "count": n}[op]
		}
		return v
	}}
}

var mayTie = regexp.MustCompile(`count| / |irate|(min|max)_over_time\(c`)

// top is only of what has no ties, whose order is open.
func (m *naiveModel) top(depth int) naiveQuery {
	in, k := m.query(depth), 1+m.IntN(3)
	for mayTie.MatchString(in.text) {
		in = m.query(depth)
	}
	return naiveQuery{fmt.Sprintf("topk(%d, %s)", k, in.text), func(t time.Time) naiveVector {
		v := in.at(t)
		if values := slices.Sorted(maps.Values(v)); len(values) > k {
			maps.DeleteFunc(v, func(_ naiveTags, value float64) bool { return value < values[len(values)-k] })
		}
		return v
	}}
}

func (m *naiveModel) query(depth int) naiveQuery {
	if depth == 0 {
		return m.rollup()
	}
	in := m.query(depth - 1)
	switch m.IntN(8) {
	case 0, 1:
		return m.top(depth - 1)
	case 2:
		factor, positive := pick(m, 8.0, -2), m.IntN(3) == 0
		return naiveQuery{fmt.Sprintf("(%s * (%v)%s)", in.text, factor, map[bool]string{true: " > 0"}[positive]), func(t time.Time) naiveVector {
			v := naiveVector{}
			for tags, value := range in.at(t) {
				if !positive || value*factor > 0 {
					v[tags] = value * factor
				}
			}
			return v
		}}
	case 3:
		other, op := m.top(depth-1), pick(m, "and", "and", "unless")
		modifier, signature := m.grouping("on", "ignoring")
		return naiveQuery{fmt.Sprintf("(%s %s %s %s)", in.text, op, modifier, other.text), func(t time.Time) naiveVector {
			v, others := in.at(t), slices.Collect(maps.Keys(other.at(t)))
			maps.DeleteFunc(v, func(tags naiveTags, _ float64) bool {
				return slices.ContainsFunc(others, func(o naiveTags) bool { return signature(o) == signature(tags) }) != (op == "and")
			})
			return v
		}}
	case 4:
		modifier, signature := m.grouping("by", "without")
		other, on := m.aggregate(m.rollup(), modifier, signature), strings.NewReplacer("by", "on", "without", "ignoring").Replace(modifier)
		return naiveQuery{fmt.Sprintf("(%s / %s group_left () %s)", in.text, on, other.text), func(t time.Time) naiveVector {
			v, others := naiveVector{}, other.at(t)
			for tags, value := range in.at(t) {
				if divisor, ok := others[signature(tags)]; ok {
					v[tags] = value / divisor
				}
			}
			return v
		}}
	}
	modifier, groupOf := m.grouping("by", "without")
	return m.aggregate(in, modifier, groupOf)
}

func TestRandomQueriesAgreeWithANaiveModel(t *testing.T) {
	t.Parallel()
	r, m, points := newRig(t, ""), newNaiveModel(2), 0
	r.commit(m.events...)
	for i := range 140 {
		q, start := m.query(m.IntN(4)), minutesAgo(25).Add(pick(m, 0, 0, 17500*time.Millisecond))
		step, n := pick(m, 15*time.Second, time.Minute, 150*time.Second, 5*time.Minute), 1
		var res response
		if i%2 == 0 {
			res = r.at(start, q.text)
		} else {
			n = 1 + m.IntN(5)
			res = r.over(start, start.Add(time.Duration(n)*step-time.Millisecond), step, q.text)
		}
		if res.Error != "" || res.Warnings != nil {
			t.Fatalf("%s: %s %s", q.text, res.Error, res.Warnings)
		}
		got := map[model.Time]naiveVector{}
		for _, s := range res.matrix() {
			for _, p := range s.Values {
				if got[p.Timestamp] == nil {
					got[p.Timestamp] = naiveVector{}
				}
				got[p.Timestamp][naiveTags{string(s.Metric["app"]), string(s.Metric["op"]), string(s.Metric["zone"])}] = float64(p.Value)
			}
		}
		for j := range n {
			at := start.Add(time.Duration(j) * step)
			have, want := got[model.Time(at.UnixMilli())], q.at(at)
			if points += len(want); !maps.EqualFunc(have, want, func(a, b float64) bool {
				return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-9*math.Abs(b)
			}) {
				t.Fatalf("%s at %v, step %d of %d of %v:\n got %v\nwant %v", q.text, at, j, n, step, have, want)
			}
		}
	}
	if points < 1000 {
		t.Errorf("only %d points were compared", points)
	}
}
