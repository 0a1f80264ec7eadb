package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// platformModel makes up four days of a data platform, and keeps every fact that
// it sends, so that a test can work out any answer by brute force.
type platformModel struct {
	random  *rand.Rand
	now     time.Time // near noon in its zone, so that no test meets a midnight
	config  string    // the file
	batches int
	moves   []platformMove
	visits  []platformVisit
	calls   map[string]int64 // by app
}

type platformMove struct {
	at    time.Time
	tags  map[string]string // with those that the server derives
	bytes int64
}

type platformVisit struct {
	at             time.Time
	region, member string
}

func newPlatformModel(t *testing.T) *platformModel {
	t.Helper()
	zone, err := time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
	if err != nil {
		t.Fatal(err)
	}
	p := &platformModel{random: rand.New(rand.NewPCG(4, 4)), now: time.Now().In(zone), config: filepath.Join(t.TempDir(), "hicam.yaml"), calls: map[string]int64{}}
	text := fmt.Sprintf(`
time_zone: %s
zones: {hosts: {"dca-*": dca, "gke-*": gcp}, paths: {"hdfs://nn": dca, "gs://lake": gcp}}
owners: {users: {ana: ads, bo: ads, "=cy": maps}}
prices:
  links:
    - {from: gcp, to: dca, price: 0.08}
    - {from: gcp, to: dca, price: 0.05, since: %s}
`, zone, p.day(-1).Format(time.DateOnly))
	if err := os.WriteFile(p.config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return p
}

// day returns the start of today, or of a day near it.
func (p *platformModel) day(offset int) time.Time {
	return time.Date(p.now.Year(), p.now.Month(), p.now.Day()+offset, 0, 0, 0, 0, p.now.Location())
}

// nextBatch is one container's report. The dataset "old" is not used in the last
// two days, and "remote" only from the other zone.
func (p *platformModel) nextBatch() string {
	pick := func(from ...string) string { return from[p.random.IntN(len(from))] }
	p.batches++
	age := []time.Duration{0, 20 * time.Minute, 3 * time.Hour, 24 * time.Hour, 48 * time.Hour, 72 * time.Hour}[p.random.IntN(6)]
	at, user, host := p.now.Add(-age), pick("ana", "bo", "=cy"), pick("dca-1", "dca-2", "gke-1")
	common := map[string]string{"app": pick("etl", "ml'; --", "<b>報告</b>"), "user": user, "host": host, "container": fmt.Sprint("c", p.batches)}
	zone := map[byte]string{'d': "dca", 'g': "gcp"}[host[0]]

	var counters []any
	for range 10 {
		dataset, op := pick("hdfs://nn/trips", "hdfs://nn/old", "gs://lake/remote"), pick("read", "read", "write")
		if strings.HasSuffix(dataset, "old") && age < 48*time.Hour || strings.HasSuffix(dataset, "remote") && zone == "gcp" {
			continue
		}
		own := map[string]string{"path": dataset + pick("/day=1", "/day=2,x"), "op": op}
		src, dst := map[byte]string{'h': "dca", 'g': "gcp"}[dataset[0]], zone
		if op == "write" {
			src, dst = dst, src
		}
		m := platformMove{at, map[string]string{
			"dataset": dataset, "src_zone": src, "dst_zone": dst, "cross_zone": fmt.Sprint(src != dst),
			"owner": map[string]string{"ana": "ads", "bo": "ads", "=cy": "maps"}[user],
		}, 1 + p.random.Int64N(1<<47)}
		maps.Copy(m.tags, own)
		maps.Copy(m.tags, common)
		p.moves = append(p.moves, m)
		counters = append(counters, map[string]any{"name": "fs.bytes", "tags": own, "value": m.bytes})
	}
	region, members := pick("eu", "us"), make([]string, 20)
	for i := range members {
		members[i] = fmt.Sprint("member-", p.random.IntN(2000))
		p.visits = append(p.visits, platformVisit{at, region, members[i]})
	}
	p.calls[common["app"]] += 10
	body, _ := json.Marshal(map[string]any{
		"id": common["container"], "time": at, "tags": common, "counters": counters,
		"sets": []any{map[string]any{"name": "active_users", "tags": map[string]string{"region": region}, "members": members}},
		"histograms": []any{map[string]any{"name": "fs.latency_seconds", "tags": map[string]string{"call": "open"},
			"buckets": json.RawMessage(`[{"gt":0.01,"le":0.02,"count":9},{"gt":1,"le":2,"count":1}]`)}},
	})
	return string(body)
}

// groupName joins the values of some tags.
func groupName(tags map[string]string, by string) string {
	var values []string
	for tag := range strings.SplitSeq(by, ",") {
		values = append(values, tags[tag])
	}
	return strings.Join(values, " | ")
}

func (p *platformModel) sums(from time.Time, by string, where ...string) map[string]int64 {
	sums := map[string]int64{}
moves:
	for _, m := range p.moves {
		for _, w := range where {
			if tag, value, _ := strings.Cut(w, "="); m.tags[tag] != value {
				continue moves
			}
		}
		if !m.at.Before(from) {
			sums[groupName(m.tags, by)] += m.bytes
		}
	}
	return sums
}

// members returns the last visit of each, in one region or in all.
func (p *platformModel) members(from, to time.Time, region string) map[string]time.Time {
	last := map[string]time.Time{}
	for _, v := range p.visits {
		if !v.at.Before(from) && v.at.Before(to) && (region == "" || v.region == region) && v.at.After(last[v.member]) {
			last[v.member] = v.at
		}
	}
	return last
}
