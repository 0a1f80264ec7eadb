package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
	"github.com/hicam/hicam/query/internal/sets"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

type metric struct {
	Name  string    `json:"name"`
	Kind  wire.Kind `json:"kind"`
	IDs   string    `json:"ids,omitempty"`
	Tags  []string  `json:"tags"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// catalog puts the entries of both stores in one list.
func (r *request) catalog(metrics []store.Metric, setMetrics []sets.Metric) []metric {
	all := []metric{}
	for _, m := range metrics {
		all = append(all, metric{m.Name, m.Kind, "", append([]string{}, m.Tags...), r.local(m.First), r.local(m.Last)})
	}
	for _, m := range setMetrics {
		all = append(all, metric{m.Name, wire.KindSet, m.IDs.String(), append([]string{}, m.Tags...), r.local(m.First), r.local(m.Last)})
	}
	slices.SortStableFunc(all, func(a, b metric) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return all
}

func (r *request) metrics() (reply, error) {
	prefix := r.text("prefix")
	if r.err != nil {
		return reply{}, r.err
	}
	metrics, truncated, err := r.Store.Metrics(r.ctx, func(name string, _ wire.Kind) bool { return strings.HasPrefix(name, prefix) })
	if err != nil {
		return reply{}, err
	}
	setMetrics, setsTruncated := r.Sets.Metrics(func(name string, _ bitmapagg.IDType) bool { return strings.HasPrefix(name, prefix) })
	var bytes int64
	for _, m := range metrics {
		bytes += entryBytes(m.Name, m.Tags)
	}
	for _, m := range setMetrics {
		bytes += entryBytes(m.Name, m.Tags)
	}
	if err := budget.Reserve(r.ctx, bytes); err != nil {
		return reply{}, err
	}
	all := r.catalog(metrics, setMetrics)
	list := struct {
		Metrics   []metric `json:"metrics"`
		Truncated bool     `json:"truncated,omitempty"`
	}{all, truncated || setsTruncated}
	return reply{json: list, truncated: list.Truncated, table: func() *answer.Table {
		t := &answer.Table{Columns: []string{"name", "kind", "ids", "tags", "first", "last"}}
		for _, m := range all {
			t.Add(nil, m.Name, string(m.Kind), m.IDs, strings.Join(m.Tags, " "), m.First, m.Last)
		}
		return t
	}}, nil
}

// entryBytes is about what it takes to write one entry of the catalogue.
func entryBytes(name string, tags []string) int64 {
	bytes := 2*measureBytes + budget.EncodedTextBytes(name)
	for _, tag := range tags {
		bytes += 16 + budget.EncodedTextBytes(tag)
	}
	return bytes
}

var routeOfKind = map[wire.Kind]string{
	wire.KindCounter: "/v1/sum", wire.KindGauge: "/v1/gauge", wire.KindHistogram: "/v1/quantiles", wire.KindSet: "/v1/distinct",
}

// similar returns the metrics that a name may have been meant for.
func (r *request) similar(name string) []metric {
	name = strings.TrimSpace(name)
	metrics, _ := r.Store.Similar(r.ctx, name) // an error that is being explained can do without
	return r.catalog(metrics, r.Sets.Similar(name))
}

// explain adds the likely remedy to an error about an unknown metric or tag.
func (r *request) explain(err error, name string, kind wire.Kind, by []string, where []ask.Matcher) error {
	if !errors.Is(err, ask.ErrUnknown) {
		return err
	}
	exists := func(name string) func(metric) bool {
		return func(m metric) bool { return m.Name == name && m.Kind == kind }
	}
	similar := r.similar(name)
	i := slices.IndexFunc(similar, exists(name))
	if i < 0 {
		if len(similar) > 0 {
			m := similar[0]
			return ask.Errorf(ask.ErrUnknown, "there is no %s named %.80q; ask %s about the %s %.80q", kind, name, routeOfKind[m.Kind], m.Kind, m.Name)
		}
		feed := r.MetricsFeed()
		if kind == wire.KindSet {
			feed = r.SetsFeed()
		}
		if feed.CatchingUp || feed.AsOf.IsZero() || feed.Stalled {
			return fmt.Errorf("%w; the feed is behind, so it may not have been read yet", err)
		} else if r.Store.Empty() && r.Sets.Empty() {
			return fmt.Errorf("%w; nothing is stored yet, and a batch shows after the next flush", err)
		}
		return fmt.Errorf("%w; /v1/metrics lists what there is", err)
	}
	tags := slices.Clone(by)
	for _, m := range where {
		tags = append(tags, m.Tag)
	}
	for _, tag := range tags {
		switch {
		case slices.Contains(similar[i].Tags, tag):
		case tag == "host" && slices.ContainsFunc(r.similar(name+"_by_host"), exists(name+"_by_host")):
			return fmt.Errorf("%w; for hosts, ask about %s_by_host", err, name)
		case slices.Contains([]string{"src_zone", "dst_zone", "cross_zone"}, tag):
			return fmt.Errorf("%w; for links, map hosts and paths under zones in the configuration", err)
		case tag == "owner":
			return fmt.Errorf("%w; for owners, map users or apps under owners in the configuration", err)
		case strings.HasSuffix(tag, "!"):
			return fmt.Errorf("%w; to leave a value out, use where_not=tag=value", err)
		}
	}
	return err
}
