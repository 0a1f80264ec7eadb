package sets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
)

// A probe is a selection, and what the model has for it.
type probe struct {
	Selection
	keep       func(tags) bool
	first, end string // empty if it is answered by windows
	facts      []fact
}

func (h *history) probe(windows bool) probe {
	p := pick(h.rng, []probe{
		{keep: func(tags) bool { return true }},
		{keep: func(tags) bool { return true }},
		{Selection: Selection{Where: []ask.Matcher{{Tag: "region", Op: ask.Equal, Value: "eu"}}}, keep: func(t tags) bool { return t["region"] == "eu" }},
		{Selection: Selection{Where: []ask.Matcher{{Tag: "os", Op: ask.NotRegexp, Value: "w.*"}}}, keep: func(t tags) bool { return t["os"] != "web" }},
	})
	p.Name, p.Lenient = "users", true
	if windows && h.rng.IntN(4) == 0 {
		p.From, p.To = h.now().Add(-time.Duration(h.rng.IntN(3600))*time.Second-time.Millisecond), h.now().Add(1)
		p.facts = h.since(p.From)
		return p
	}
	p.first = addDays(h.date(h.now()), -h.rng.IntN(pick(h.rng, []int{1, 4, 30})))
	p.end = addDays(p.first, 1+h.rng.IntN(25))
	if h.rng.IntN(2) == 0 {
		period := pick(h.rng, []Period{Day, Week, Month, Quarter})
		p.first, p.end = periodStart(period, p.first), nextPeriod(period, p.first)
	}
	days := h.over(p.first, addDays(p.end, -1))
	p.From, p.To, p.facts = days.From, days.To, h.days(p.first, p.end)
	return p
}

func (h *history) checkQuestions() {
	if len(h.facts) == 0 {
		if _, err := h.Count(h.t.Context(), Question{Selection: h.probe(true).Selection}); !errors.Is(err, ask.ErrUnknown) {
			h.t.Errorf("a set with no data gave %v", err)
		}
		return
	}
	h.checkCount(h.probe(true), "")
	h.checkCount(h.probe(false), pick(h.rng, []Period{"", Day, Week, Month, Quarter}))
	h.checkContains(h.probe(true))

	a, b := h.probe(true), h.probe(true)
	first, second := membersOf(a.facts, a.keep), membersOf(b.facts, b.keep)
	both := maps.Clone(first)
	maps.DeleteFunc(both, func(n int, _ bool) bool { return !second[n] })
	got, err := h.Overlap(h.t.Context(), a.Selection, b.Selection, nil)
	h.must(err)
	if want := fmt.Sprint(len(first), len(second), len(both)); fmt.Sprint(got.FirstCount, got.SecondCount, got.Both) != want {
		h.t.Errorf("the overlap of %+v and %+v: got %+v, want %s", a.Selection, b.Selection, got, want)
	}
}

func (h *history) checkCount(p probe, each Period) {
	q := Question{Selection: p.Selection, Each: each, By: pick(h.rng, [][]string{nil, nil, {"region"}, {"os", "region"}})}
	kept := q.By
	if h.rng.IntN(8) == 0 {
		q.By, q.Without, kept = []string{"region"}, true, []string{"os"}
	}
	want := map[string]uint64{}
	add := func(period string, facts []fact) {
		rows := map[string][]fact{}
		for _, f := range facts {
			row := fmt.Sprint(period, only(f.tags, kept))
			rows[row] = append(rows[row], f)
		}
		for row, facts := range rows {
			want[row] = uint64(len(membersOf(facts, p.keep)))
		}
	}
	if each == "" {
		add("", p.facts)
	} else {
		for start := periodStart(each, p.first); start < p.end; start = nextPeriod(each, start) {
			add(start, h.days(start, nextPeriod(each, start)))
		}
	}

	answer, err := h.Count(h.t.Context(), q)
	h.must(err)
	got := map[string]uint64{}
	for _, row := range answer.Rows {
		period := ""
		if each != "" {
			period = h.date(row.Time)
		}
		got[fmt.Sprint(period, row.Tags)] += row.Count
	}
	zero := func(_ string, n uint64) bool { return n == 0 }
	maps.DeleteFunc(got, zero)
	if maps.DeleteFunc(want, zero); !maps.Equal(got, want) {
		h.t.Errorf("%+v:\n got %v\nwant %v", q, got, want)
	}

	if each == "" && p.first != "" {
		var without []string
		for d := p.first; d < p.end && d <= h.date(h.now()); d = addDays(d, 1) {
			if !slices.ContainsFunc(p.facts, func(f fact) bool { return f.day == d }) {
				without = append(without, d)
			}
		}
		if !slices.Equal(answer.DaysWithoutData, without) {
			h.t.Errorf("%+v: the days without data are %v, want %v", q, answer.DaysWithoutData, without)
		}
	}
}

func (h *history) checkContains(p probe) {
	n := h.rng.IntN(population)
	var last fact
	for _, f := range p.facts {
		later := f.day > last.day
		if p.first == "" {
			later = f.window.After(last.window)
		}
		if later && p.keep(f.tags) && slices.Contains(f.members, n) {
			last = f
		}
	}
	got, err := h.Contains(h.t.Context(), p.Selection, member(n))
	h.must(err)
	if got.Contains != (last.day != "") || p.first == "" && !got.LastSeen.Equal(last.window) || p.first != "" && got.Contains && h.date(got.LastSeen) != last.day {
		h.t.Errorf("%d in %+v: got %v at %v, want %q, %v", n, p.Selection, got.Contains, got.LastSeen, last.day, last.window)
	}
}

// checkPublished wants the topic to end with the count of every period that has lost no day.
func (h *history) checkPublished() {
	h.settleAll()
	h.must(h.publisher.round(h.t.Context()))
	for _, period := range []Period{Day, Week, Month, Quarter} {
		for start := nextPeriod(period, addDays(h.expired, -1)); start <= h.date(h.now()); start = nextPeriod(period, start) {
			facts := h.days(start, nextPeriod(period, start))
			for _, series := range allSeries {
				want := len(membersOf(facts, func(t tags) bool { return len(series) == 0 || maps.Equal(t, series) }))
				key, _ := json.Marshal([]any{"users", h.ids.String(), series, period, start})
				if got := h.topic.value(string(key)); max(got, 0) != int64(want) {
					h.t.Errorf("%s was published as %d, want %d", key, got, want)
				}
			}
		}
	}
}
