// Package folded measures how far folded tag values may put an answer off.
//
// Past a limit on series, a reducer or a client replaces a tag's value by "(other)".
// Totals stay exact, but a filter or group on that tag cannot place those series.
// Say an app wrote 100 bytes to dataset=a, and 20 more under dataset=(other). Then
// where=dataset=a gives 100, and the truth is from 100 to 120. This package finds the 20.
//
// It does so with ordinary questions, one for each tag in doubt: the user's own
// filters, loosened to let folded values pass, and one more that only those pass.
// Most ranges have no folded value, which one look at a store's tags shows.
package folded

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// Store is what InMetric needs of a store.Store.
type Store interface {
	Ask(context.Context, store.Question) (store.Answer, error)
	FoldedTags(ctx context.Context, q store.Question, tags []string) ([]string, error)
}

// InMetric returns the folded data that q's Where and By touch, by tag.
func InMetric(ctx context.Context, s Store, q store.Question) ([]answer.Folded, error) {
	return measure(q.Where, q.By, source{
		name: q.Name, kind: q.Kind,
		foldedTags: func(tags []string) ([]string, error) { return s.FoldedTags(ctx, q, tags) },
		amount: func(where []ask.Matcher) (*big.Int, error) {
			a, err := s.Ask(ctx, store.Question{Name: q.Name, Kind: q.Kind, Where: where, Lenient: true, From: q.From, To: q.To})
			return a.Total, err
		},
	})
}

// InSet returns the folded members that q's Where and By touch, by tag. It ignores Each.
func InSet(ctx context.Context, s *sets.Store, q sets.Question) ([]answer.Folded, error) {
	return measure(q.Where, q.By, source{
		name: q.Name, kind: wire.KindSet,
		foldedTags: func(tags []string) ([]string, error) { return s.FoldedTags(ctx, q.Selection, tags) },
		amount: func(where []ask.Matcher) (*big.Int, error) {
			sel := q.Selection
			sel.Where, sel.Lenient = where, true
			a, err := s.Count(ctx, sets.Question{Selection: sel, Progress: q.Progress})
			if err != nil || len(a.Rows) == 0 {
				return new(big.Int), err
			}
			return new(big.Int).SetUint64(a.Rows[0].Count), nil
		},
	})
}

// A source is one metric or set, over one range.
type source struct {
	name       string
	kind       wire.Kind
	foldedTags func(among []string) ([]string, error)
	amount     func(where []ask.Matcher) (*big.Int, error)
}

func measure(where []ask.Matcher, by []string, src source) ([]answer.Folded, error) {
	t := newTerms(where, by)
	if len(t.tags) == 0 {
		return nil, nil
	}
	foldedTags, err := src.foldedTags(t.tagsToCheck())
	if err != nil {
		return nil, err
	}
	amounts := map[string]*big.Int{}
	for _, tag := range t.tags {
		amounts[tag] = new(big.Int)
	}
	for _, d := range t.doubts(foldedTags) {
		amount, err := src.amount(d.where)
		if err != nil {
			return nil, err
		}
		for _, tag := range d.tags {
			amounts[tag].Add(amounts[tag], amount)
		}
	}
	var found []answer.Folded
	for _, tag := range slices.DeleteFunc(t.tags, func(tag string) bool { return amounts[tag].Sign() == 0 }) {
		found = append(found, answer.Folded{Tag: tag, Amount: amounts[tag], Warning: src.warning(tag, amounts[tag])})
	}
	return found, nil
}

var units = map[wire.Kind]string{wire.KindGauge: " readings", wire.KindHistogram: " observations", wire.KindSet: " members"}

func (src source) warning(tag string, amount *big.Int) string {
	return fmt.Sprintf("The tag %.80q was folded into %s for %s%s of %.100s in this range, so a filter or group on it may be off by that much.",
		tag, ask.Other, amount, units[src.kind], src.name)
}
