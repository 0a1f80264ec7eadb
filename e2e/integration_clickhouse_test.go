//go:build integrations

package e2e

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
)

func TestIntegrationClickHouseReadsKafka(t *testing.T) {
	g, c := newIntegrationRig(t, ""), startClickHouse(t)
	feed := strings.NewReplacer("'127.0.0.1:9092'", "'"+g.Broker+"'", "'hicam.", "'"+g.Prefix+".").Replace(c.Shipped("kafka.sql"))
	c.Rows("SYSTEM STOP MERGES hicam.metric_events; SYSTEM STOP MERGES hicam.distinct_events") // which would do the views' work
	c.Rows(feed)
	awaitClickHouseOffsets(g)
	g.Repeat()
	awaitClickHouseOffsets(g)

	questions := clickHouseQuestions(g)
	wantAnswers := func() {
		t.Helper()
		for sql, want := range questions {
			c.Want(want, sql)
		}
	}

	// The controls: the tables do hold each event twice, and stale totals.
	doubled := g.Sum("fs.bytes", "app")
	for app, text := range doubled {
		sum, _ := new(big.Int).SetString(text, 10)
		doubled[app] = sum.Lsh(sum, 1).String()
	}
	c.Want(doubled, "SELECT tags['app'] AS app, sum(value) FROM hicam.metric_events WHERE name = 'fs.bytes' GROUP BY app")
	c.Want(rigAnswer{"": "1"}, "SELECT count() > uniqExact(key) FROM hicam.distinct_events")
	wantAnswers()

	c.Rows("SYSTEM START MERGES; OPTIMIZE TABLE hicam.metric_events FINAL; OPTIMIZE TABLE hicam.distinct_events FINAL")
	for _, again := range []string{c.Shipped("tables.sql"), feed, c.Shipped("queries.sql")} {
		c.Rows(again)
	}
	wantAnswers()
	c.Want(rigAnswer{"": "0"}, "SELECT count() FROM hicam.rejected")

	// What is written while ClickHouse is down reaches it in one block.
	c.Kill()
	rejected := produceBadRecords(g)
	produceUnusualEvents(g)
	c.Start()
	c.Rows("SELECT count() FROM hicam.metrics")
	awaitClickHouseOffsets(g)
	c.Want(rejected, "SELECT splitByChar('.', topic)[-1], hex(record), problem FROM hicam.rejected")
	c.Want(rigAnswer{"130": "130"}, "SELECT uniqExact(toYYYYMM(time)), sum(value) FROM hicam.metrics WHERE name = 'monthly'")
	c.Want(rigAnswer{"": "1"}, "SELECT gauge = (-1e300, 1e20, 0.1, 2) FROM hicam.metrics WHERE name = 'wide'")
	c.Want(rigAnswer{"": "-9223372036854775808"}, "SELECT value FROM hicam.metrics WHERE name = 'later'")
	wantAnswers()
}

// awaitClickHouseOffsets returns once ClickHouse has told Kafka that it stored every record.
func awaitClickHouseOffsets(g *integrationRig) {
	g.t.Helper()
	for _, name := range []string{"metrics", "distinct"} {
		topic, records := g.Prefix+"."+name, int64(len(g.Records(name)))
		eventually(g.t, "ClickHouse to commit "+topic, func() bool {
			reply, err := g.kafka.OffsetFetch(g.t.Context(), &kafka.OffsetFetchRequest{GroupID: topic + ".clickhouse", Topics: map[string][]int{topic: {0, 1}}})
			if err != nil {
				return false // until the broker has made its topic of offsets
			}
			var committed int64
			for _, partition := range reply.Topics[topic] {
				committed += partition.CommittedOffset
			}
			return committed == records
		})
	}
}

// clickHouseQuestions returns queries, with what HiCam answers to the same.
func clickHouseQuestions(g *integrationRig) map[string]rigAnswer {
	questions := map[string]rigAnswer{}
	expect := func(answer rigAnswer, sql string) { questions[sql] = answer }
	date := func(day int) string { return g.From.AddDate(0, 0, day).Format(time.DateOnly) }
	for _, days := range [][2]string{{date(0), date(3)}, {date(1), date(2)}} {
		sum := func(by string, where ...string) rigAnswer {
			return g.Sum("fs.bytes", by, append(where, "from="+days[0], "to="+days[1])...)
		}
		span := fmt.Sprintf("(since = '%s', until = '%s')", days[0], days[1])
		expect(sum("app"), "SELECT app, bytes FROM hicam.top_apps"+span)
		expect(sum("app", "top=2"), "SELECT app, bytes FROM hicam.top_apps"+span+" LIMIT 2")
		expect(sum("app", "where=op=read"), "SELECT app, read_bytes FROM hicam.top_apps"+span+" WHERE read_bytes != 0")
		expect(sum("app", "where=op=write"), "SELECT app, written_bytes FROM hicam.top_apps"+span+" WHERE written_bytes != 0")
		expect(sum("src_zone,dst_zone,owner", "where=cross_zone=true"), "SELECT * FROM hicam.egress"+span)
	}
	expect(g.Sum("fs.bytes", "path", "step=1h"), `SELECT formatDateTime(time, '%FT%H:00:00Z') AS hour, tags['path'] AS path, sum(value)
		FROM hicam.metrics WHERE name = 'fs.bytes' GROUP BY hour, path`)
	expect(g.Sum("rig.huge", ""), "SELECT sum(value) FROM hicam.metrics WHERE name = 'rig.huge'")

	readings := g.Ask("/v1/gauge", "name=fs.open_streams", "from="+date(0)).Rows[0].Count
	expect(rigAnswer{"": fmt.Sprint(readings)}, "SELECT sum(gauge.count) FROM hicam.metrics WHERE name = 'fs.open_streams'")
	tenth := g.Ask("/v1/quantiles", "name=fs.latency_seconds", "from="+date(0)).Rows[0].Count / 10
	expect(rigAnswer{"0.01": fmt.Sprint(2 * tenth), "0.5": fmt.Sprint(7 * tenth), "inf": fmt.Sprint(tenth)},
		"SELECT b.le, sum(b.count) FROM hicam.metrics ARRAY JOIN buckets AS b GROUP BY b.le")

	totals := g.Totals()
	expect(totals, "SELECT name, tags['region'], period, first_day, value FROM hicam.distinct_totals")
	for _, period := range []string{"day", "quarter"} {
		users := rigAnswer{}
		for group, count := range totals {
			if firstDay, ok := strings.CutPrefix(group, "active_users |  | "+period+" | "); ok {
				users[firstDay+" | uuid"] = count
			}
		}
		expect(users, "SELECT * FROM hicam.active_users(set = 'active_users', each = '"+period+"')")
	}
	return questions
}

// produceBadRecords returns their problems, by topic and bytes. Most would change an answer if they were taken.
func produceBadRecords(g *integrationRig) rigAnswer {
	window := fmt.Sprintf(`"window_start":%d`, g.From.UnixMilli())
	counter := `{"v":1,"id":"bad-1","kind":"counter","name":"fs.bytes",` + window + `,"window_ms":60000,"tags":{},"value":5}`
	total := `{"v":1,"id":"bad-2","kind":"distinct","name":"active_users",` + window +
		`,"window_ms":86400000,"tags":{},"ids":"uuid","period":"day","revision":9000000000000000,"value":5}`
	key := `["active_users","uuid",{},"day","` + g.From.Format(time.DateOnly) + `"]`
	with := func(record, old, text string) string { return strings.Replace(record, old, text, 1) }
	const notJSON, notInt64, notATime = "not a JSON object with a version in v", "value is not an int64", "window_start is not from 1970 to 2099"

	rejected := rigAnswer{}
	produce := func(topic, key string, problems map[string]string) {
		for i, record := range slices.Sorted(maps.Keys(problems)) {
			g.Produce(topic, kafka.Message{Partition: i % 2, Key: []byte(key), Value: []byte(record)})
			rejected[fmt.Sprintf("%s | %X", topic, record)] = problems[record]
		}
	}
	produce("metrics", "bad-1", map[string]string{
		"hello": notJSON, "\xff\x00\n": notJSON, "[]": notJSON, counter[:60]: notJSON, counter + "\n" + counter: notJSON,
		strings.Repeat("[", 5000): notJSON,
		total:                     "kind is not counter, gauge or histogram",

		with(counter, `"v":1`, `"v":2`):                              "the version is not 1",
		with(counter, `"bad-1"`, `""`):                               "id or name is missing",
		with(counter, `,"value":5`, ""):                              notInt64,
		with(counter, ":5}", ":1.5}"):                                notInt64,
		with(counter, ":5}", ":9223372036854775808}"):                notInt64,
		with(counter, window+",", ""):                                notATime,
		with(counter, window, `"window_start":9223372036854775807`):  notATime,
		with(counter, ":60000", ":0"):                                "window_ms is not from 1 to a day",
		with(counter, "{},", "[],"):                                  "tags is not an object",
		with(counter, "counter", "gauge"):                            "min, max, sum or count is missing",
		with(counter, "counter", "histogram"):                        "buckets is not an array",
		with(counter, `counter"`, `histogram","buckets":[{"le":1}]`): "a bucket lacks le or count",
	})
	produce("distinct", key, map[string]string{
		"hello": notJSON, counter: "kind is not distinct",

		with(total, `"v":1`, `"v":2`):         "the version is not 1",
		with(total, `"period":"day",`, ""):    "name, ids or period is missing",
		with(total, "{},", "7,"):              "tags is not an object",
		with(total, "9000000000000000", "-1"): "revision is not a positive int64",
		with(total, ":5}", ":-5}"):            "value is not a count",
	})
	produce("distinct", "no key of HiCam's", map[string]string{total: "the key does not end with a date"})
	g.Produce("metrics", kafka.Message{Value: []byte{}}, kafka.Message{Key: []byte("bad-1")}) // the engine passes over what has no bytes
	return rejected
}

// produceUnusualEvents writes good events: more months than one insert may have partitions, a float
// that Go writes as an integer of 21 digits, and a field of a later release.
func produceUnusualEvents(g *integrationRig) {
	var records []kafka.Message
	add := func(name string, at time.Time, rest string) {
		id := fmt.Sprint("unusual-", len(records))
		records = append(records, kafka.Message{Key: []byte(id), Value: fmt.Appendf(nil,
			`{"v":1,"id":%q,"name":%q,"window_start":%d,"window_ms":60000,"tags":{},%s}`, id, name, at.UnixMilli(), rest)})
	}
	for month := range 130 {
		add("monthly", time.Unix(0, 0).UTC().AddDate(0, month, 0), `"kind":"counter","value":1`)
	}
	add("wide", g.From, `"kind":"gauge","min":-1e+300,"max":100000000000000000000,"sum":0.1,"count":2`)
	add("later", g.From, `"kind":"counter","value":-9223372036854775808,"unit":{"of":["bytes"]}`)
	g.Produce("metrics", records...)
}
