package console

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/answer"
	"github.com/hicam/hicam/internal/remote"
)

// Top asks who moves the most bytes.
type Top struct {
	Server    remote.Server
	By        []string // tags; "link" stands for the two zones
	Where     []string // as tag=value
	Op        string   // read, write, or empty for both
	CrossZone bool     // only bytes between known, different zones
	Last      string   // a length of time
	Rows      int
}

func (t Top) tags() (tags []string) {
	for _, tag := range t.By {
		if tag = strings.TrimSpace(tag); tag == "link" {
			tags = append(tags, "src_zone", "dst_zone")
		} else if tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (t Top) filters() []string {
	where := slices.Clone(t.Where)
	if t.Op != "" {
		where = append(where, "op="+t.Op)
	}
	if t.CrossZone {
		where = append(where, "cross_zone=true")
	}
	return where
}

// metric is fs.bytes, unless hosts are asked about, which it does not keep.
func (t Top) metric(tags map[string][]string) string {
	hosts := slices.Contains(t.tags(), "host") || slices.ContainsFunc(t.Where, func(w string) bool { return strings.HasPrefix(w, "host=") })
	if hosts && !slices.Contains(tags["fs.bytes"], "host") {
		return "fs.bytes_by_host"
	}
	return "fs.bytes"
}

// sums is the answer of /v1/sum.
type sums struct {
	answer.Completeness
	Rows []sumRow `json:"rows"`
}

type sumRow struct {
	Tags      map[string]string `json:"tags"`
	Value     big.Int           `json:"value"`
	PerSecond float64           `json:"per_second"`
}

// A flow is some bytes, by direction and by pair of zones.
type flow struct {
	tags                         map[string]string
	bytes, read, written, across big.Int
	perSecond                    float64
	links                        map[[2]string]*big.Int
}

func (f *flow) add(row *sumRow) {
	f.perSecond += row.PerSecond
	for sum, counts := range map[*big.Int]bool{
		&f.bytes: true, &f.read: row.Tags["op"] == "read", &f.written: row.Tags["op"] == "write", &f.across: row.Tags["cross_zone"] == "true",
	} {
		if counts {
			sum.Add(sum, &row.Value)
		}
	}
	link := linkOf(row.Tags)
	f.links[link] = new(big.Int).Add(cmp.Or(f.links[link], new(big.Int)), &row.Value)
}

func linkOf(tags map[string]string) [2]string {
	return [2]string{cmp.Or(tags["src_zone"], "unknown"), cmp.Or(tags["dst_zone"], "unknown")}
}

// flowsBy returns the largest first.
func flowsBy(by []string, rows []sumRow) (flows []*flow) {
	found := map[string]*flow{}
	for i, row := range rows {
		key := keyOf(row.Tags, by)
		if found[key] == nil {
			found[key] = &flow{tags: row.Tags, links: map[[2]string]*big.Int{}}
			flows = append(flows, found[key])
		}
		found[key].add(&rows[i])
	}
	slices.SortFunc(flows, func(a, b *flow) int {
		return cmp.Or(b.bytes.Cmp(&a.bytes), strings.Compare(keyOf(a.tags, by), keyOf(b.tags, by)))
	})
	return flows
}

func keyOf(tags map[string]string, by []string) (key string) {
	for _, tag := range by {
		key += strconv.Quote(tags[tag])
	}
	return key
}

// movers is one look at the traffic.
type movers struct {
	answer.Completeness
	metric     string
	hasZones   bool
	all        *flow // nil without traffic
	links, top []*flow
}

func (t Top) fetch(ctx context.Context) (*movers, error) {
	var catalog struct {
		Metrics []struct {
			Name, Kind string
			Tags       []string
		}
	}
	if err := t.Server.Get(ctx, "/v1/metrics", nil, &catalog); err != nil {
		return nil, err
	}
	known := map[string][]string{}
	for _, m := range catalog.Metrics {
		if m.Kind == "counter" {
			known[m.Name] = m.Tags
		}
	}
	m := &movers{metric: t.metric(known)}
	m.hasZones = slices.Contains(known[m.metric], "cross_zone")
	ways := slices.DeleteFunc([]string{"op", "src_zone", "dst_zone", "cross_zone"}, func(tag string) bool { return !slices.Contains(known[m.metric], tag) })
	question := url.Values{"name": {m.metric}, "by": ways, "where": t.filters(), "from": {"-" + t.Last}}
	var whole, largest sums
	if err := t.Server.Get(ctx, "/v1/sum", question, &whole); err != nil {
		return nil, err
	}
	m.Completeness, m.links = whole.Completeness, flowsBy([]string{"src_zone", "dst_zone"}, whole.Rows)
	m.all = cmp.Or(flowsBy(nil, whole.Rows)...)

	// The later questions are about the very range of the first.
	question.Set("from", m.From.Format(time.RFC3339Nano))
	question.Set("to", m.To.Format(time.RFC3339Nano))
	question.Set("top", strconv.Itoa(t.Rows))
	question["by"] = t.tags()
	if err := t.Server.Get(ctx, "/v1/sum", question, &largest); err != nil {
		return nil, err
	}
	// Its groups may touch folded data that the totals do not.
	for _, f := range largest.Folded {
		if !slices.Contains(m.Warnings, f.Warning) {
			m.AddFolded(f)
		}
	}
	question.Del("top")
	question["by"] = append(t.tags(), ways...)
	rows, err := t.details(ctx, question, largest.Rows)
	m.top = flowsBy(t.tags(), rows)
	return m, err
}

// maxNamesBytes keeps a question within the server's limit.
const maxNamesBytes = 32 << 10

// details asks the question about the given groups alone.
func (t Top) details(ctx context.Context, question url.Values, groups []sumRow) (rows []sumRow, err error) {
	by := t.tags()
	// Another value of a tag would widen the choice, and the groups have passed these filters.
	others := slices.DeleteFunc(t.filters(), func(w string) bool {
		tag, _, _ := strings.Cut(w, "=")
		return slices.Contains(by, tag)
	})
	for len(groups) > 0 {
		where, wanted := slices.Clone(others), map[string]bool{}
		for size := 0; len(groups) > 0 && size < maxNamesBytes; groups = groups[1:] {
			wanted[keyOf(groups[0].Tags, by)] = true
			for _, tag := range by {
				where = append(where, fmt.Sprintf("%s=%s", tag, groups[0].Tags[tag]))
				size += len("&where=" + url.QueryEscape(where[len(where)-1]))
			}
		}
		var part sums
		question["where"] = where
		if err := t.Server.Get(ctx, "/v1/sum", question, &part); err != nil {
			return nil, err
		}
		rows = append(rows, slices.DeleteFunc(part.Rows, func(row sumRow) bool { return !wanted[keyOf(row.Tags, by)] })...)
	}
	return rows, nil
}
