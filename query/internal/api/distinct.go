package api

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/uuidcase"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/wire"
)

func (r *request) selection() (s sets.Selection) {
	s.Name, s.Where = r.required("name"), r.filters("")
	s.From, s.To = r.days("")
	if text := r.text("ids"); text != "" {
		var err error
		if s.IDs, err = bitmapagg.ParseIDType(text); err != nil {
			r.fail("ids: %.200s", err)
		}
	}
	return s
}

// coverage says what an answer about a set covers.
type coverage struct {
	answer.Completeness
	IDs string `json:"ids"`
}

// counted is the coverage of a count.
type counted struct {
	coverage
	CollisionOdds float64 `json:"collision_odds"`
}

func (r *request) counted(c sets.Coverage, feed ask.Feed, largest uint64, unplaced []answer.Folded) counted {
	out := coverage{answer.Completeness{From: c.From, To: c.To, Warnings: c.Warnings}, c.IDs.String()}
	out.AddFolded(unplaced...)
	r.complete(&out.Completeness, feed, c.DaysWithoutData, largest == 0)
	return counted{out, bitmapagg.CollisionOdds(c.IDs, largest)}
}

func (r *request) distinct() (reply, error) {
	q := sets.Question{Selection: r.selection(), By: r.list("by"), Each: r.period("each"), Top: r.top(), Progress: r.progress}
	if r.err != nil {
		return reply{}, r.err
	}
	feed := r.SetsFeed()
	a, err := r.Sets.Count(r.ctx, q)
	if err != nil {
		return reply{}, r.explain(err, q.Name, wire.KindSet, q.By, q.Where)
	}
	if err := reserveRows(r, a.Rows, q.By, measureBytes, func(row sets.Row) map[string]string { return row.Tags }); err != nil {
		return reply{}, err
	}
	if q.Each != "" {
		q.From, q.To = a.From, a.To
	}
	unplaced, err := r.foldedMembers(q.Selection, q.By)
	if err != nil {
		return reply{}, err
	}
	type row struct {
		group
		Value uint64 `json:"value"`
	}
	var largest uint64
	rows := make([]row, len(a.Rows))
	for i, in := range a.Rows {
		rows[i], largest = row{r.group(in.Tags, in.Time, q.Each != ""), in.Count}, max(largest, in.Count)
	}
	c := r.counted(a.Coverage, feed, largest, unplaced)
	return covered(struct {
		counted
		Rows []row `json:"rows"`
	}{c, rows}, c.Completeness, func() *answer.Table {
		t := groupTable(q.By, q.Each != "", "value", "ids", "collision_odds")
		for _, row := range rows {
			row.addTo(t, row.Value, c.IDs, bitmapagg.CollisionOdds(a.IDs, row.Value))
		}
		return t
	}), nil
}

func (r *request) contains() (reply, error) {
	s, member := r.selection(), r.required("member")
	if r.err != nil {
		return reply{}, r.err
	}
	feed := r.SetsFeed()
	m, err := r.Sets.Contains(r.ctx, s, member)
	if err != nil {
		return reply{}, r.explain(err, s.Name, wire.KindSet, nil, s.Where)
	}
	unplaced, err := r.foldedMembers(s, nil)
	if err != nil {
		return reply{}, err
	}
	if m.IDs == bitmapagg.Hash64 {
		warnings, err := r.inOtherCases(s, member)
		if err != nil {
			return reply{}, err
		}
		m.Warnings = append(m.Warnings, warnings...)
	}
	var lastSeen *time.Time
	var found uint64
	if m.Contains {
		lastSeen, found = new(r.local(m.LastSeen)), 1
	}
	c := r.counted(m.Coverage, feed, found, unplaced).coverage
	return covered(struct {
		coverage
		Contains bool       `json:"contains"`
		LastSeen *time.Time `json:"last_seen"`
	}{c, m.Contains, lastSeen}, c.Completeness, func() *answer.Table {
		t := &answer.Table{Columns: []string{"contains", "last_seen", "ids"}}
		t.Add(nil, m.Contains, lastSeen, c.IDs)
		return t
	}), nil
}

// inOtherCases warns if member is a UUID that a hash64 set has in another letter case.
func (r *request) inOtherCases(s sets.Selection, member string) (warnings []string, _ error) {
	upper := strings.ToUpper(member)
	if !uuidcase.IsUpper(upper) {
		return nil, nil
	}
	for _, other := range []string{upper, strings.ToLower(member)} {
		if other == member {
			continue
		}
		m, err := r.Sets.Contains(r.ctx, s, other)
		if err != nil {
			return nil, err
		}
		if m.Contains {
			warnings = append(warnings, "The set has this UUID as "+other+", which hash64 counts as another member. The id type uuid does not.")
		}
	}
	return warnings, nil
}

// second reads the second cohort, which is the first but for the second_ parameters.
func (r *request) second(s sets.Selection) sets.Selection {
	s.Name = cmp.Or(r.text("second_name"), s.Name)
	if slices.ContainsFunc([]string{"second_where", "second_where_not", "second_match"}, r.values.Has) {
		s.Where = r.filters("second_")
	}
	if r.text("second_from")+r.text("second_to")+r.text("second_period") != "" {
		s.From, s.To = r.days("second_")
	}
	return s
}

func (r *request) overlap() (reply, error) {
	first := r.selection()
	second := r.second(first)
	if r.err != nil {
		return reply{}, r.err
	}
	feed := r.SetsFeed()
	o, err := r.Sets.Overlap(r.ctx, first, second, r.progress)
	if err != nil {
		return reply{}, err
	}
	firstUnplaced, err := r.foldedMembers(first, nil)
	if err != nil {
		return reply{}, err
	}
	secondUnplaced, err := r.foldedMembers(second, nil)
	if err != nil {
		return reply{}, err
	}
	type cohort struct {
		counted
		Name  string `json:"name"`
		Value uint64 `json:"value"`
	}
	a := cohort{r.counted(o.First, feed, o.FirstCount, firstUnplaced), first.Name, o.FirstCount}
	b := cohort{r.counted(o.Second, feed, o.SecondCount, secondUnplaced), second.Name, o.SecondCount}
	share := finite(float64(o.Both) / float64(o.FirstCount))
	return reply{
		json: map[string]any{"first": a, "second": b, "both": o.Both, "share": share},
		table: func() *answer.Table {
			t := &answer.Table{Columns: []string{"first", "second", "both", "share"}}
			t.Add(nil, a.Value, b.Value, o.Both, share)
			return t
		},
		headers: map[string]answer.Completeness{"Hicam-": a.Completeness, "Hicam-Second-": b.Completeness},
	}, nil
}
