//go:build integrations

package e2e

import (
	cryptorand "crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
)

// The two paths differ only in their last byte, and the text has all that needs escaping somewhere.
var (
	rigLongPaths = []string{rigLongPrefix + "a", rigLongPrefix + "b"}
	rigApps      = []string{"etl", "ads-train", "application_1735_0001", rigOddText, ""}

	rigLongPrefix = "gs://lake/deep/" + strings.Repeat("directory/", 398)
)

const rigOddText = `o'brien "x", \n\ 報告 é; --`

const rigConfig = `
rules:
  - {match: active_users, by: [region]}
  - {match: active_accounts, by: [region]}
zones: {hosts: {"dca-*": dca, "gke-*": gcp}, paths: {"hdfs://nn": dca, "gs://lake": gcp}}
owners: {users: {ana: ads, bo: ads, cy: maps}}
prices:
  links:
    - {from: gcp, to: dca, price: 0.08}
    - {from: dca, to: gcp, price: 0.02}
`

// integrationRig is a server on a real Kafka that has been sent three UTC days of a platform:
//
//	fs.bytes            counter; sums pass 2^53; some lack app or owner, or have an unknown zone
//	rig.huge            counter of the app etl, whose sum passes 2^64
//	fs.open_streams     gauge
//	fs.latency_seconds  histogram, with both infinite bounds
//	active_users        set of uuids by region
//	active_accounts     set of integers by region, some above 2^32 and some negative
type integrationRig struct {
	*server
	Broker, Prefix string    // the topics are Prefix.metrics, Prefix.sets and Prefix.distinct
	From, To       time.Time // midnights around all the data
	Visits         []rigVisit

	now    time.Time
	random *rand.Rand
	kafka  *kafka.Client
}

// A rigVisit is one member as it was sent.
type rigVisit struct {
	At                  time.Time
	Set, Region, Member string
}

// rigAnswer maps a group, which is its values joined by " | ", to a decimal. An absent tag is "".
type rigAnswer map[string]string

// newIntegrationRig returns once Kafka and the server's answers have everything, each event once.
// The server gets config added to its file, and args to its flags.
func newIntegrationRig(t *testing.T, config string, args ...string) *integrationRig {
	t.Helper()
	g := &integrationRig{
		Broker: sharedKafka(t).Addr, Prefix: "rig" + strings.ToLower(cryptorand.Text()[:10]),
		now: time.Now().UTC(), random: rand.New(rand.NewPCG(7, 7)),
	}
	g.From, g.To = g.now.Truncate(24*time.Hour).AddDate(0, 0, -2), g.now.Truncate(24*time.Hour).AddDate(0, 0, 1)
	transport := &kafka.Transport{MetadataTTL: time.Second}
	t.Cleanup(transport.CloseIdleConnections)
	g.kafka = &kafka.Client{Addr: kafka.TCP(g.Broker), Transport: transport}

	file := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := os.WriteFile(file, []byte(rigConfig+config), 0o600); err != nil {
		t.Fatal(err)
	}
	g.server = startServer(t, append([]string{
		"--config", file, "--flush-interval", "200ms", "--kafka", g.Broker, "--topic-prefix", g.Prefix, "--topic-partitions", "2",
	}, args...)...)

	// Each round is flushed apart, so it adds a revision to the totals, and repeats the contents
	// of the fixed batch's events under new ids.
	for range 3 {
		for i := range 40 {
			g.send(g.nextBatch(i))
		}
		g.send(g.fixedBatch())
		g.AwaitDelivery()
		g.AwaitFeeds()
		want := g.Totals()
		eventually(t, "the totals to be published", func() bool { return maps.Equal(g.publishedTotals(), want) })
	}
	return g
}

func (g *integrationRig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *integrationRig) send(batch map[string]any) {
	g.t.Helper()
	batch["id"] = cryptorand.Text()
	body, err := json.Marshal(batch)
	g.must(err)
	eventuallyOK(g.t.(*testing.T), g.server, "%s", body)
}

func rigCounter(name string, value int64, tags map[string]string) map[string]any {
	return map[string]any{"name": name, "value": value, "tags": tags}
}

func (g *integrationRig) nextBatch(n int) map[string]any {
	pick := func(from ...string) string { return from[g.random.IntN(len(from))] }
	ages := []time.Duration{0, 20 * time.Minute, 3 * time.Hour, 24 * time.Hour, 27 * time.Hour, 48 * time.Hour}
	at, region := g.now.Add(-ages[n%len(ages)]), []string{"eu", "us"}[n/len(ages)%2]

	var counters, sets []any
	for range 8 {
		path := pick("hdfs://nn/trips/day=1", "hdfs://nn/trips/day=2", "gs://lake/clicks/day=1", "gs://lake/"+rigOddText, "s3a://unmapped/logs")
		counters = append(counters, rigCounter("fs.bytes", 1+g.random.Int64N(1<<49), map[string]string{"path": path, "op": pick("read", "read", "write")}))
	}
	for _, set := range []struct{ name, ids string }{{"active_users", "uuid"}, {"active_accounts", "integer"}} {
		members := make([]string, 25)
		for i := range members {
			k := g.random.Int64N(1500)
			if members[i] = fmt.Sprintf("123e4567-e89b-12d3-a456-%012x", k); set.ids == "integer" {
				members[i] = fmt.Sprint([]int64{k, k, k, k<<32 + k, math.MaxInt64 - k, -k}[k%6])
			}
			g.Visits = append(g.Visits, rigVisit{at, set.name, region, members[i]})
		}
		sets = append(sets, map[string]any{"name": set.name, "ids": set.ids, "tags": map[string]string{"region": region}, "members": members})
	}
	return map[string]any{
		"time": at, "counters": counters, "sets": sets,
		"tags": map[string]string{
			"app": pick(rigApps...), "user": pick("ana", "bo", "cy", "ownerless"), "host": pick("dca-1", "dca-2", "gke-1"), "container": fmt.Sprint("c", n),
		},
		"gauges": []any{map[string]any{"name": "fs.open_streams", "value": float64(g.random.IntN(40)) / 4}},
		"histograms": []any{map[string]any{"name": "fs.latency_seconds", "tags": map[string]string{"call": "open"},
			"buckets": json.RawMessage(`[{"gt":"-Inf","le":0.01,"count":2},{"gt":0.01,"le":0.5,"count":7},{"le":"+Inf","count":1}]`)}},
	}
}

// fixedBatch has a window to itself.
func (g *integrationRig) fixedBatch() map[string]any {
	read := func(path string, bytes int64) map[string]any {
		return rigCounter("fs.bytes", bytes, map[string]string{"path": path, "op": "read"})
	}
	return map[string]any{
		"time": g.now.Add(-5 * time.Hour), "tags": map[string]string{"app": "etl", "user": "ana", "host": "dca-1"},
		"counters": []any{
			read(rigLongPaths[0], 1<<53+1), read(rigLongPaths[1], 7), read("gs://lake/corrected", -12345),
			rigCounter("rig.huge", math.MaxInt64, map[string]string{}),
		},
	}
}

// Records returns all that Kafka holds of "metrics", "sets" or "distinct", in each partition's order.
func (g *integrationRig) Records(topic string) (records []kafka.Message) {
	g.t.Helper()
	ctx := g.t.Context()
	topic = g.Prefix + "." + topic
	cluster, err := g.kafka.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	g.must(err)
	for _, partition := range cluster.Topics[0].Partitions { // none before the topic's first record
		conn, err := kafka.DialLeader(ctx, "tcp", g.Broker, topic, partition.ID)
		g.must(err)
		g.must(conn.SetDeadline(time.Now().Add(time.Minute)))
		next, end, err := conn.ReadOffsets()
		g.must(err)
		for next < end {
			batch := conn.ReadBatchWith(kafka.ReadBatchConfig{MinBytes: 1, MaxBytes: 64 << 20})
			for m, err := batch.ReadMessage(); err == nil; m, err = batch.ReadMessage() {
				records, next = append(records, m), m.Offset+1
			}
			g.must(batch.Close()) // which returns the error that ended the batch early
		}
		g.must(conn.Close())
	}
	return records
}

// Produce appends records to a topic, each to its Partition.
func (g *integrationRig) Produce(topic string, records ...kafka.Message) {
	g.t.Helper()
	partitions := map[int][]kafka.Record{}
	for _, m := range records {
		partitions[m.Partition] = append(partitions[m.Partition], kafka.Record{Time: time.Now(), Key: kafka.NewBytes(m.Key), Value: kafka.NewBytes(m.Value)})
	}
	for partition, all := range partitions {
		for some := range slices.Chunk(all, 100) {
			reply, err := g.kafka.Produce(g.t.Context(), &kafka.ProduceRequest{
				Topic: g.Prefix + "." + topic, Partition: partition, RequiredAcks: kafka.RequireAll, Compression: kafka.Snappy, Records: kafka.NewRecordReader(some...),
			})
			g.must(err)
			g.must(reply.Error)
		}
	}
}

// Repeat writes every record again, last first, so that each total ends with its oldest revision.
func (g *integrationRig) Repeat() {
	g.t.Helper()
	for _, topic := range []string{"metrics", "sets", "distinct"} {
		records := g.Records(topic)
		slices.Reverse(records)
		g.Produce(topic, records...)
		if n := len(g.Records(topic)); n == 0 || n != 2*len(records) {
			g.t.Fatalf("%s had %d records, and has %d after repeating them", topic, len(records), n)
		}
	}
	g.AwaitFeeds()
}

// rows asks a route with parameters as name=value, from From to To unless they give a range.
// With a step, a group starts with its time in RFC 3339.
func (g *integrationRig) rows(route, name, by string, params []string) rigAnswer {
	g.t.Helper()
	query := url.Values{"name": {name}, "by": {by}}
	for _, p := range params {
		key, value, _ := strings.Cut(p, "=")
		query.Add(key, value)
	}
	if !query.Has("from") {
		query.Set("from", g.From.Format(time.DateOnly))
		query.Set("to", g.To.Format(time.DateOnly))
	}
	var reply struct {
		Rows []struct {
			Tags  map[string]string
			Time  string
			Value json.Number
		}
	}
	status, body := g.Get(route + "?" + query.Encode())
	if err := json.Unmarshal([]byte(body), &reply); status != 200 || err != nil || len(reply.Rows) == 0 {
		g.t.Fatalf("%s %v: %d %s (%v)", route, query, status, body, err)
	}
	groups := rigAnswer{}
	for _, row := range reply.Rows {
		group := groupName(row.Tags, by)
		if row.Time != "" {
			group = row.Time + " | " + group
		}
		groups[group] = row.Value.String()
	}
	return groups
}

// Sum is /v1/sum, as in Sum("fs.bytes", "app,op", "where=cross_zone=true", "step=1h"). It is never empty.
func (g *integrationRig) Sum(name, by string, params ...string) rigAnswer {
	g.t.Helper()
	return g.rows("/v1/sum", name, by, params)
}

// Distinct is /v1/distinct, in the same way.
func (g *integrationRig) Distinct(name, by string, params ...string) rigAnswer {
	g.t.Helper()
	return g.rows("/v1/distinct", name, by, params)
}

// Totals is what /v1/distinct says of every total that is published, by
// "name | region | period | first day". The region of a whole set is "".
func (g *integrationRig) Totals() rigAnswer {
	g.t.Helper()
	totals := rigAnswer{}
	for day := g.From; day.Before(g.To); day = day.AddDate(0, 0, 1) {
		month := day.AddDate(0, 0, 1-day.Day())
		for period, start := range map[string]time.Time{
			"day": day, "week": day.AddDate(0, 0, -(int(day.Weekday())+6)%7), "month": month, "quarter": month.AddDate(0, -(int(day.Month())-1)%3, 0),
		} {
			first := start.Format(time.DateOnly)
			for _, name := range []string{"active_users", "active_accounts"} {
				for _, by := range []string{"", "region"} {
					for region, count := range g.Distinct(name, by, "period="+period, "from="+first) {
						totals[strings.Join([]string{name, region, period, first}, " | ")] = count
					}
				}
			}
		}
	}
	return totals
}

// publishedTotals needs the revisions in order, as they are before Repeat.
func (g *integrationRig) publishedTotals() rigAnswer {
	totals := rigAnswer{}
	for _, m := range g.Records("distinct") {
		var e struct {
			Name, Period string
			Tags         map[string]string
			Start        int64 `json:"window_start"`
			Value        json.Number
		}
		g.must(json.Unmarshal(m.Value, &e))
		totals[strings.Join([]string{e.Name, e.Tags["region"], e.Period, time.UnixMilli(e.Start).UTC().Format(time.DateOnly)}, " | ")] = e.Value.String()
	}
	return totals
}

// wantRigAnswer names the groups in which an engine's answer differs.
func wantRigAnswer(t testing.TB, what string, got, want rigAnswer) {
	t.Helper()
	groups := rigAnswer{}
	maps.Copy(groups, got)
	maps.Copy(groups, want)
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if got[group] != want[group] {
			t.Errorf("%s, %.200q: got %q, want %q", what, group, got[group], want[group])
		}
	}
}
