package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/query/internal/ask"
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

func (r *request) catalog() []metric {
	all := []metric{}
	for _, m := range r.Store.Metrics() {
		all = append(all, metric{m.Name, m.Kind, "", append([]string{}, m.Tags...), r.local(m.First), r.local(m.Last)})
	}
	for _, m := range r.Sets.Metrics() {
		all = append(all, metric{m.Name, wire.KindSet, m.IDs.String(), append([]string{}, m.Tags...), r.local(m.First), r.local(m.Last)})
	}
	slices.SortStableFunc(all, func(a, b metric) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return all
}

func (r *request) metrics() (reply, error) {
	all := r.catalog()
	return reply{json: map[string]any{"metrics": all}, table: func() *answer.Table {
		t := &answer.Table{Columns: []string{"name", "kind", "ids", "tags", "first", "last"}}
		for _, m := range all {
			t.Add(nil, m.Name, string(m.Kind), m.IDs, strings.Join(m.Tags, " "), m.First, m.Last)
		}
		return t
	}}, r.err
}

var routeOfKind = map[wire.Kind]string{
	wire.KindCounter: "/v1/sum", wire.KindGauge: "/v1/gauge", wire.KindHistogram: "/v1/quantiles", wire.KindSet: "/v1/distinct",
}

var separators = strings.NewReplacer(".", "_", "-", "_")

// loosely makes fs.bytes and FS_BYTES one.
func loosely(name string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(name)))
}

// explain adds the likely remedy to an error about an unknown metric or tag.
func (r *request) explain(err error, name string, kind wire.Kind, by []string, where []ask.Matcher) error {
	if !errors.Is(err, ask.ErrUnknown) {
		return err
	}
	all := r.catalog()
	find := func(name string) int {
		return slices.IndexFunc(all, func(m metric) bool { return m.Name == name && m.Kind == kind })
	}
	i := find(name)
	if i < 0 {
		for _, m := range all {
			if loosely(m.Name) == loosely(name) {
				return ask.Errorf(ask.ErrUnknown, "there is no %s named %.80q; ask %s about the %s %.80q", kind, name, routeOfKind[m.Kind], m.Kind, m.Name)
			}
		}
		feed := r.MetricsFeed()
		if kind == wire.KindSet {
			feed = r.SetsFeed()
		}
		if feed.CatchingUp || feed.AsOf.IsZero() || feed.Stalled {
			return fmt.Errorf("%w; the feed is behind, so it may not have been read yet", err)
		} else if len(all) == 0 {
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
		case slices.Contains(all[i].Tags, tag):
		case tag == "host" && find(name+"_by_host") >= 0:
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
