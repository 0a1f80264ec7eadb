package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
)

var (
	onlyReads     = ask.Matcher{Tag: "op", Op: ask.Equal, Value: "read"}
	readsOrWrites = ask.OneOf("op", "read", "write")
)

// View is a ranking of datasets.
type View struct {
	answer.Completeness
	View     string     `json:"view"`
	Currency string     `json:"currency"`
	More     bool       `json:"more"`
	Rows     []*Dataset `json:"rows"`
}

// A survey ranks the values of one tag.
type survey struct {
	Traffic
	View
	tag    string
	top    int
	prices tariff
	rateOf func(link) *rate
}

// Datasets returns the top hot, cold or remote values of tag. Of the answer's
// Completeness, it sets the range and its own warnings.
func (t Traffic) Datasets(ctx context.Context, view, tag string, top int) (View, error) {
	t.Where = append(slices.Clip(t.Where), ask.Matcher{Tag: tag, Op: ask.NotEqual})
	s := &survey{Traffic: t, View: View{View: view, Currency: t.Config.Prices.Currency}, tag: tag, top: top, prices: newTariff(t.Config)}
	s.rateOf = s.prices.at(t.To.Add(-1))
	rank := map[string]func(context.Context) ([]*Dataset, error){"hot": s.hot, "cold": s.cold, "remote": s.remote}[view]
	rows, err := rank(ctx)
	if err != nil {
		return s.View, err
	}
	s.Rows = append([]*Dataset{}, first(s, rows)...)
	if view != "cold" {
		err = s.noteFolded(ctx, &s.Completeness, []string{tag})
	}
	return s.View, err
}

// first keeps the top of a ranking.
func first[T any](s *survey, ranking []T) []T {
	s.More = s.More || len(ranking) > s.top
	return ranking[:min(len(ranking), s.top)]
}

// largest names the n with the most bytes in the range, and notes the range really used.
func (s *survey) largest(ctx context.Context, n int, where ...ask.Matcher) (names []string, err error) {
	a, err := s.ask(ctx, []string{s.tag}, n, where...)
	s.View.From, s.View.To = a.From, a.To
	for _, row := range a.Rows {
		names = append(names, row.Tags[s.tag])
	}
	return names, err
}

func (s *survey) hot(ctx context.Context) ([]*Dataset, error) {
	names, err := s.largest(ctx, s.top+1, onlyReads)
	if err != nil {
		return nil, err
	}
	rows, err := s.describeNamed(ctx, s.Traffic, first(s, names))
	slices.SortStableFunc(rows, func(a, b *Dataset) int { return b.ReadBytes.Cmp(a.ReadBytes) }) // some may have grown meanwhile
	return rows, err
}

func (s *survey) cold(ctx context.Context) ([]*Dataset, error) {
	whole, err := s.ask(ctx, nil, 0, onlyReads)
	if err != nil {
		return nil, err
	}
	s.View.From, s.View.To = whole.From, whole.To
	if err := s.noteFolded(ctx, &s.Completeness, []string{s.tag}, onlyReads); err != nil {
		return nil, err
	}
	if len(s.Folded) > 0 {
		s.Warnings = append(s.Warnings, "Those bytes were reads, so what looks cold may have been read.")
	}
	m, err := s.metric(ctx)
	if err != nil {
		return nil, err
	}
	start, oldest := s.View.From, m.First
	if !oldest.Before(start) {
		return nil, nil
	}
	ever := s.between(oldest, s.View.To)
	// Since when each lies unread: its last read or, without one, its last write before the range.
	unread := map[string]time.Time{}
	used, err := s.between(oldest, start).ask(ctx, []string{s.tag}, 0, readsOrWrites)
	if err != nil {
		return nil, err
	}
	for _, row := range used.Rows {
		unread[row.Tags[s.tag]] = row.Last
	}
	read, err := ever.ask(ctx, []string{s.tag}, 0, onlyReads)
	if err != nil {
		return nil, err
	}
	for _, row := range read.Rows {
		if name := row.Tags[s.tag]; row.Last.After(start) {
			delete(unread, name)
		} else {
			unread[name] = row.Last
		}
	}
	maps.DeleteFunc(unread, func(name string, _ time.Time) bool { return ask.IsFolded(name) })
	names := slices.SortedFunc(maps.Keys(unread), func(a, b string) int { return cmp.Or(unread[a].Compare(unread[b]), strings.Compare(a, b)) })
	return s.describeNamed(ctx, ever, first(s, names))
}

// shortlist is how many datasets are appraised, at least, when there are too many for all to be.
const shortlist = 1000

func (s *survey) remote(ctx context.Context) ([]*Dataset, error) {
	m, err := s.metric(ctx)
	if err != nil {
		return nil, err
	}
	if m.Name != "" && !slices.Contains(m.Tags, "cross_zone") {
		return nil, ask.Errorf(ask.ErrUnknown, `%s has no tag "cross_zone", which the remote view needs; map hosts and paths under zones in the configuration`, Metric)
	}
	n := min(max(s.top+1, shortlist), s.Config.Query.MaxRows)
	names, err := s.largest(ctx, n, onlyReads, ask.OneOf("cross_zone", "true"))
	if err != nil {
		return nil, err
	}
	var rows []*Dataset
	if len(names) == n { // there may be more
		all, err := s.describe(ctx, s.Traffic)
		if errors.Is(err, ask.ErrLimit) && ctx.Err() == nil {
			s.More = true
			s.Warnings = append(s.Warnings, fmt.Sprintf("There are too many to appraise them all, so these are from the %d with the most bytes read from another zone.", n))
		} else if err != nil {
			return nil, err
		}
		rows = slices.Collect(maps.Values(all))
	}
	if rows == nil {
		if rows, err = s.describeNamed(ctx, s.Traffic, names); err != nil {
			return nil, err
		}
	}
	rows = slices.DeleteFunc(rows, func(d *Dataset) bool { return !d.mostlyRemote() })
	slices.SortFunc(rows, func(a, b *Dataset) int {
		return cmp.Or(b.bestSaving.Cmp(a.bestSaving), b.RemoteReadBytes.Cmp(a.RemoteReadBytes), strings.Compare(a.name, b.name))
	})
	return rows, nil
}

func (s *survey) describe(ctx context.Context, t Traffic, where ...ask.Matcher) (map[string]*Dataset, error) {
	a, err := t.askByLink(ctx, []string{s.tag, "op"}, append(where, readsOrWrites)...)
	if err != nil {
		return nil, err
	}
	found := map[string]*Dataset{}
	for _, row := range a.Rows {
		name := row.Tags[s.tag]
		if found[name] == nil {
			found[name] = newDataset(s.tag, name)
		}
		found[name].take(row, s.Config.Location())
	}
	for _, d := range found {
		d.appraise(s.prices, s.rateOf)
	}
	return found, nil
}

// maxNameBytes keeps the names of one question within what a regular expression may hold.
const maxNameBytes = 64 << 10

// describeNamed keeps the order of names.
func (s *survey) describeNamed(ctx context.Context, t Traffic, names []string) (rows []*Dataset, err error) {
	for len(names) > 0 {
		n := 0
		for size := 0; n < len(names) && size < maxNameBytes; n++ {
			size += len(names[n])
		}
		found, err := s.describe(ctx, t, ask.OneOf(s.tag, names[:n]...))
		if err != nil {
			return nil, err
		}
		for _, name := range names[:n] {
			if d := found[name]; d != nil {
				rows = append(rows, d)
			}
		}
		names = names[n:]
	}
	return rows, nil
}
