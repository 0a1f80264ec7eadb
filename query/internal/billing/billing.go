// Package billing prices the bytes that cross zones: who pays what, and what a
// dataset costs where it is. Money is exact; docs/api/billing.md has the rules.
package billing

import (
	"context"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/folded"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

// Metric is the counter that is billed.
const Metric = "fs.bytes"

// Store is what billing needs of a store.Store.
type Store interface {
	folded.Store
	Similar(ctx context.Context, name string) ([]store.Metric, error)
}

// Traffic is the part of Metric that a question is about.
type Traffic struct {
	Store    Store
	Config   *config.Config
	Where    []ask.Matcher
	From, To time.Time
}

func (t Traffic) ask(ctx context.Context, by []string, top int, where ...ask.Matcher) (store.Answer, error) {
	return t.Store.Ask(ctx, store.Question{
		Name: Metric, Kind: wire.KindCounter, Where: slices.Concat(t.Where, where), By: by, From: t.From, To: t.To, Top: top,
	})
}

// noteFolded adds to c the bytes in its range that the filters and groups cannot place.
func (t Traffic) noteFolded(ctx context.Context, c *answer.Completeness, by []string, where ...ask.Matcher) error {
	unplaced, err := folded.InMetric(ctx, t.Store, store.Question{
		Name: Metric, Kind: wire.KindCounter, Where: slices.Concat(t.Where, where), By: by, From: c.From, To: c.To,
	})
	c.AddFolded(unplaced...)
	return err
}

func (t Traffic) between(from, to time.Time) Traffic {
	t.From, t.To = from, to
	return t
}

// metric returns the catalogue's entry, or an empty one, about which Ask will complain.
func (t Traffic) metric(ctx context.Context) (store.Metric, error) {
	similar, err := t.Store.Similar(ctx, Metric)
	for _, m := range similar {
		if m.Name == Metric && m.Kind == wire.KindCounter {
			return m, nil
		}
	}
	return store.Metric{}, err
}

// appraisalBytes is about what the sums and costs take that are made of one row.
const appraisalBytes = 600

// askByLink adds to by the zone tags, if there are any. Without them, everything is unpriced.
func (t Traffic) askByLink(ctx context.Context, by []string, where ...ask.Matcher) (store.Answer, error) {
	m, err := t.metric(ctx)
	if err != nil {
		return store.Answer{}, err
	}
	for _, tag := range m.Tags {
		if (tag == "src_zone" || tag == "dst_zone") && !slices.Contains(by, tag) {
			by = append(slices.Clip(by), tag)
		}
	}
	a, err := t.ask(ctx, by, 0, where...)
	if err != nil {
		return a, err
	}
	return a, budget.Reserve(ctx, int64(len(a.Rows))*appraisalBytes)
}
