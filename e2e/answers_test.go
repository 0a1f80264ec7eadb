package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/sink"
)

// apiReply has the fields of every answer that these tests read.
type apiReply struct {
	AsOf    time.Time `json:"as_of"`
	Stalled bool
	Gaps    []struct{ From, To time.Time }
	Rows    []struct {
		Tags          map[string]string
		Value, Count  int64
		Quantiles     map[string]float64
		ReadBytes     int64  `json:"read_bytes"`
		UnpricedBytes int64  `json:"unpriced_bytes"`
		ExactCost     string `json:"exact_cost"`
	}
	Contains bool
	LastSeen time.Time `json:"last_seen"`
	Both     int
}

// Ask takes parameters as name=value, unescaped.
func (s *server) Ask(path string, params ...string) (reply apiReply) {
	s.t.Helper()
	query := url.Values{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		query.Add(name, value)
	}
	status, body := s.Get(path + "?" + query.Encode())
	if err := json.Unmarshal([]byte(body), &reply); status != 200 || err != nil {
		s.t.Fatalf("%s %v: %d %s (%v)", path, params, status, body, err)
	}
	return reply
}

// AwaitDelivery returns once the reducer has flushed and delivered all that it acknowledged.
func (s *server) AwaitDelivery() {
	s.t.Helper()
	eventually(s.t, "the reducer to deliver", func() bool {
		_, metrics := s.Get("/metrics")
		return strings.Contains(metrics, "hicam_journal_bytes 0\n")
	})
	eventually(s.t, "the outbox to drain", func() bool {
		_, status := s.Get("/v1/status")
		return strings.Contains(status, `"outbox_bytes":0`)
	})
}

// AwaitFeeds returns once the server says that it has all that was flushed by now.
func (s *server) AwaitFeeds() {
	s.t.Helper()
	now := time.Now()
	eventually(s.t, "the feeds to catch up", func() bool {
		var status struct{ Feeds []apiReply }
		_, body := s.Get("/v1/status")
		return json.Unmarshal([]byte(body), &status) == nil && status.Feeds[0].AsOf.After(now) && status.Feeds[1].AsOf.After(now)
	})
}

// send posts each batch twice, and kills the victims in turn, with events on their way.
func (p *platformModel) send(t *testing.T, batches int, to *server, victims ...*server) {
	t.Helper()
	for i := range batches {
		body := p.nextBatch()
		eventuallyOK(t, to, "%s", body)
		if i%40 == 39 && len(victims) > 0 {
			victims[i/40%len(victims)].Restart()
		}
		eventuallyOK(t, to, "%s", body)
	}
	to.AwaitDelivery()
}

// check waits only for the server's own word that it is complete.
func (p *platformModel) check(t *testing.T, s *server) {
	t.Helper()
	s.AwaitFeeds()
	p.checkBytes(t, s)
	p.checkDatasets(t, s)
	p.checkBill(t, s)
	p.checkMembers(t, s)
}

func (p *platformModel) checkBytes(t *testing.T, s *server) {
	for _, q := range []struct {
		name, by string
		since    time.Duration
		where    []string
	}{
		{"fs.bytes", "op,src_zone,dataset", 96 * time.Hour, []string{"app=ml'; --"}},
		{"fs.bytes", "op", 30 * time.Hour, []string{"path=hdfs://nn/trips/day=2,x"}},
		{"fs.bytes", "app,src_zone,dst_zone", 10 * time.Minute, []string{"cross_zone=true"}},
		{"fs.bytes", "dataset,path,user", time.Hour, []string{"src_zone=gcp", "dst_zone=dca"}},
		{"fs.bytes_by_host", "host,op", time.Hour, []string{"cross_zone=true"}},
		{"fs.bytes", "", 96 * time.Hour, nil},
	} {
		from := p.now.Add(-q.since)
		params := []string{"name=" + q.name, "by=" + q.by, "from=" + from.Format(time.RFC3339)}
		for _, w := range q.where {
			params = append(params, "where="+w)
		}
		got := map[string]int64{}
		for _, row := range s.Ask("/v1/sum", params...).Rows {
			got[groupName(row.Tags, q.by)] = row.Value
		}
		if want := p.sums(from, q.by, q.where...); len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("%v:\ngot  %v\nwant %v", params, got, want)
		}
	}
	rows := s.Ask("/v1/quantiles", "name=fs.latency_seconds", "by=call", "where=app=etl", "from=-4d").Rows
	if len(rows) != 1 || rows[0].Count != p.calls["etl"] || rows[0].Quantiles["0.5"] < 0.01 || rows[0].Quantiles["0.5"] > 0.02 || rows[0].Quantiles["0.99"] < 1 {
		t.Errorf("latency: %+v, want %d calls", rows, p.calls["etl"])
	}
}

func (p *platformModel) checkDatasets(t *testing.T, s *server) {
	recent, ever := p.sums(p.day(-1), "dataset", "op=read"), p.sums(time.Time{}, "dataset", "op=read")
	for view, want := range map[string]map[string]int64{
		"hot": recent, "cold": {"hdfs://nn/old": ever["hdfs://nn/old"]}, "remote": {"gs://lake/remote": recent["gs://lake/remote"]},
	} {
		got := map[string]int64{}
		for _, row := range s.Ask("/v1/datasets", "view="+view, "from="+p.day(-1).Format(time.DateOnly)).Rows {
			got[row.Tags["dataset"]] = row.ReadBytes
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s datasets: got %v, want %v", view, got, want)
		}
	}
}

func (p *platformModel) checkBill(t *testing.T, s *server) {
	priced := []string{"src_zone=gcp", "dst_zone=dca"}
	all, cheap := p.sums(time.Time{}, "owner", priced...), p.sums(p.day(-1), "owner", priced...)
	unpriced := p.sums(time.Time{}, "owner", "src_zone=dca", "dst_zone=gcp")
	rows := s.Ask("/v1/report", "by=owner", "from="+p.day(-3).Format(time.DateOnly)).Rows
	for _, row := range rows {
		owner := row.Tags["owner"]
		want := big.NewRat(8*(all[owner]-cheap[owner])+5*cheap[owner], 100*1e9)
		if got, ok := new(big.Rat).SetString(row.ExactCost); !ok || got.Cmp(want) != 0 || row.UnpricedBytes != unpriced[owner] {
			t.Errorf("%s pays %s with %d bytes unpriced, want %s and %d", owner, row.ExactCost, row.UnpricedBytes, want.FloatString(11), unpriced[owner])
		}
	}
	if len(rows) != len(all) {
		t.Errorf("the bill: %+v", rows)
	}
}

func (p *platformModel) checkMembers(t *testing.T, s *server) {
	const name = "name=active_users"
	date, today := func(offset int) string { return p.day(offset).Format(time.DateOnly) }, p.day(0)
	online := p.now.Add(-10 * time.Minute)
	for params, want := range map[string]map[string]time.Time{
		"":                                     p.members(today, p.day(1), ""),
		"where=region=eu":                      p.members(today, p.day(1), "eu"),
		"period=week":                          p.members(p.day(-(int(today.Weekday())+6)%7), p.day(1), ""),
		"period=month where=region=us":         p.members(p.day(1-today.Day()), p.day(1), "us"),
		"period=quarter":                       p.members(p.day(1-today.Day()).AddDate(0, -(int(today.Month())-1)%3, 0), p.day(1), ""),
		"from=" + date(-3) + " to=" + date(-1): p.members(p.day(-3), p.day(-1), ""),
		"from=" + online.Format(time.RFC3339):  p.members(online, p.day(1), ""),
	} {
		if rows := s.Ask("/v1/distinct", append(strings.Fields(params), name)...).Rows; len(rows) != 1 || rows[0].Value != int64(len(want)) {
			t.Errorf("distinct %q: got %+v, want %d", params, rows, len(want))
		}
	}

	before := p.members(p.day(-3), today, "")
	for i := range 20 {
		member := fmt.Sprint("member-", i)
		got := s.Ask("/v1/distinct/contains", name, "member="+member, "from="+date(-3), "to="+date(0))
		if last, seen := before[member]; got.Contains != seen || seen && got.LastSeen.Format(time.DateOnly) != last.Format(time.DateOnly) {
			t.Errorf("%s: got %v at %v, want %v at %v", member, got.Contains, got.LastSeen, seen, last)
		}
	}
	active := p.members(today, p.day(1), "")
	maps.DeleteFunc(before, func(member string, _ time.Time) bool { return active[member].IsZero() })
	if got := s.Ask("/v1/distinct/overlap", name, "from="+date(-3), "to="+date(0), "second_from="+date(0)).Both; got != len(before) {
		t.Errorf("retention: got %d, want %d", got, len(before))
	}
}

func mustRunHicam(t *testing.T, args ...string) string {
	t.Helper()
	out, ok := runHicam(t, "", args...)
	if !ok {
		t.Fatalf("hicam %v: %s", args, out)
	}
	return out
}

// restoreInto replaces a server's data with a backup, and starts it.
func restoreInto(t *testing.T, s *server, backup string) {
	t.Helper()
	if out, ok := runHicam(t, "", "restore", backup, "--data-dir", s.DataDir); ok || !strings.Contains(out, "another process") {
		t.Errorf("restoring under a running server: %s", out)
	}
	s.Kill()
	if out, ok := runHicam(t, "", "restore", backup, "--data-dir", s.DataDir); ok || !strings.Contains(out, "already holds stores") {
		t.Errorf("restoring over stores: %s", out)
	}
	if err := os.RemoveAll(s.DataDir); err != nil {
		t.Fatal(err)
	}
	mustRunHicam(t, "restore", backup, "--data-dir", s.DataDir)
	s.Restart()
}

func TestABareServerAnswersExactlyThroughKills(t *testing.T) {
	p, dir := newPlatformModel(t), t.TempDir()
	s := startServer(t, "--config", p.config, "--flush-interval", "10ms")
	p.send(t, 240, s, s)
	p.check(t, s)

	backup, export := filepath.Join(dir, "backup.tar"), filepath.Join(dir, "export")
	mustRunHicam(t, "backup", backup, "--server", s.URL)
	restoreInto(t, s, backup)
	p.check(t, s)
	p.send(t, 20, s)
	p.check(t, s)

	mustRunHicam(t, "export", export, "--server", s.URL)
	var files []string
	_ = filepath.WalkDir(export, func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") {
			files = append(files, path)
		}
		return err
	})
	for offset := -3; offset <= 0; offset++ {
		if day := "=" + p.day(offset).Format(time.DateOnly) + "/"; !slices.ContainsFunc(files, func(f string) bool { return strings.Contains(f, day) }) {
			t.Errorf("the export lacks the partition %s: %v", day, files)
		}
	}
	if out, ok := runHicam(t, "", "export", export, "--server", s.URL); ok || !strings.Contains(out, "is not empty") {
		t.Errorf("a second export: %s", out)
	}
}

func TestTheQueryRoleAnswersExactlyFromKafka(t *testing.T) {
	p, kafka := newPlatformModel(t), sharedKafka(t)
	args := []string{"--config", p.config, "--flush-interval", "10ms", "--kafka", kafka.Addr, "--topic-prefix", "answers-" + rand.Text()}
	query := startServer(t, append(args, "--role", "query")...) // before there are topics
	reducer := startServer(t, append(args, "--role", "reducer")...)
	p.send(t, 200, reducer, query, reducer)
	p.check(t, query)

	backup := filepath.Join(t.TempDir(), "backup.tar")
	mustRunHicam(t, "backup", backup, "--server", query.URL)
	p.send(t, 40, reducer)
	replica := startServer(t, append(args, "--role", "query", "--replica")...)
	p.check(t, replica) // rebuilt from Kafka alone
	restoreInto(t, replica, backup)
	p.check(t, replica) // from the backup, and Kafka for the rest
}

func TestAnAnswerNamesWhatKafkaHadExpired(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.write(0, 10)
	g.expireBefore(10)
	g.write(10, 20)
	g.write(10, 20)
	written := time.Now()
	s := startServer(t, "--role", "query", "--kafka", g.broker.Addr, "--topic-prefix", g.prefix)
	for range 2 {
		s.AwaitFeeds()
		var status struct{ Feeds []apiReply }
		_, body := s.Get("/v1/status")
		if json.Unmarshal([]byte(body), &status) != nil || len(status.Feeds[0].Gaps) != 1 || status.Feeds[0].Gaps[0].To.After(written) || len(status.Feeds[1].Gaps) > 0 {
			t.Fatalf("want one gap that ends by %v: %s", written, body)
		}
		s.Restart()
	}
}
