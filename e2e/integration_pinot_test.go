//go:build integrations

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/hicam/hicam/internal/services"
)

// A pinotEngine is one of the two ways in which the tests run Pinot.
type pinotEngine interface {
	create(schema, table string)
	// catchUp starts the tables on whatever their topics hold that they have not read.
	catchUp()
	// query returns a broker's reply.
	query(sql string) []byte
}

// pinotTrial has the shipped tables read a rig's topics, beside hicam_control, which lacks dedup.
type pinotTrial struct {
	*integrationRig
	t      *testing.T
	engine pinotEngine

	originals map[string][]kafka.Message // by topic, last first
	repeats   int
}

func pinotClasspath(t *testing.T, jars string, sources ...string) string {
	t.Helper()
	classpath, err := services.Classpath(t.Context(), jars)
	if err != nil {
		t.Fatal(err)
	}
	return compileJava(t, classpath, sources...)
}

func newPinotTrial(t *testing.T, g *integrationRig, engine pinotEngine) *pinotTrial {
	t.Helper()
	p := &pinotTrial{integrationRig: g, t: t, engine: engine, originals: map[string][]kafka.Message{}}
	p.sendExtremes()
	here := strings.NewReplacer(`"localhost:9092"`, `"`+g.Broker+`"`, `"hicam.`, `"`+g.Prefix+".")
	for _, topic := range []string{"metrics", "distinct"} {
		p.originals[topic] = g.Records(topic)
		slices.Reverse(p.originals[topic])
		engine.create(shippedFile(t, "pinot", topic+".schema.json"), here.Replace(shippedFile(t, "pinot", topic+".table.json")))
	}
	control := strings.NewReplacer("hicam_metrics", "hicam_control", `"dedupEnabled": true`, `"dedupEnabled": false`)
	engine.create(control.Replace(shippedFile(t, "pinot", "metrics.schema.json")), control.Replace(here.Replace(shippedFile(t, "pinot", "metrics.table.json"))))
	return p
}

// sendExtremes adds the events that a column of JSON is likeliest to mangle.
func (p *pinotTrial) sendExtremes() {
	p.t.Helper()
	many := map[string]string{"nul": "a\x00b", "json": `{"a":[1]}`, "number": "007", "dotted.key": " x "}
	for i := range 15 {
		many[fmt.Sprint("wide", i)] = strings.Repeat(`"`, 4096)
	}
	p.send(map[string]any{
		"gauges": []any{
			map[string]any{"name": "extreme", "value": -1e300, "tags": many},
			map[string]any{"name": "extreme", "value": 0.1, "tags": map[string]string{"only": "one"}},
		},
		"histograms": []any{map[string]any{"name": "untagged", "buckets": json.RawMessage(`[{"le":1,"count":1}]`)}},
	})
	p.AwaitDelivery()
}

// repeat writes every event to Kafka once more, with the oldest revisions last, and waits until Pinot has read them.
func (p *pinotTrial) repeat() {
	p.t.Helper()
	p.repeats++
	p.Produce("distinct", p.originals["distinct"]...)
	p.Produce("metrics", p.originals["metrics"]...)

	// A dropped repeat leaves no trace, so each partition ends with a new event. Neither its date, from
	// a clock that was never set, nor the record before it may stall the partition.
	const partitions = 2
	for partition := range partitions {
		p.Produce("metrics", kafka.Message{Partition: partition, Value: []byte("no event")},
			kafka.Message{Partition: partition, Value: pinotCounter(fmt.Sprintf("end%d-%d", partition, p.repeats), "end", "", time.UnixMilli(0), 1)})
	}
	p.engine.catchUp()
	for sql, want := range map[string]int{
		"SELECT COUNT(*) FROM hicam_metrics WHERE name = 'end'":      partitions * p.repeats,
		"SELECT COUNT(*) FROM hicam_control WHERE name = 'end'":      partitions * p.repeats,
		"SET skipUpsert = true; SELECT COUNT(*) FROM hicam_distinct": len(p.Records("distinct")),
	} {
		eventually(p.t, fmt.Sprintf("%s to give %d", sql, want), func() bool {
			rows, err := pinotRows(p.engine.query(sql)) // fails while segments load
			return err == nil && len(rows) == 1 && rows[0][0] == fmt.Sprint(want)
		})
	}
}

func pinotCounter(id, name, app string, window time.Time, value int) []byte {
	tags := "{}"
	if app != "" {
		tags = fmt.Sprintf(`{"app":%q}`, app)
	}
	return fmt.Appendf(nil, `{"v":1,"id":%q,"kind":"counter","name":%q,"window_start":%d,"window_ms":60000,"tags":%s,"value":%d}`,
		id, name, window.UnixMilli(), tags, value)
}

func pinotRows(reply []byte) (rows [][]string, err error) {
	var parsed struct {
		ResultTable *struct{ Rows [][]any }
		Exceptions  []any
	}
	decoder := json.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil || len(parsed.Exceptions) > 0 || parsed.ResultTable == nil {
		return nil, fmt.Errorf("no answer: %.3000s", reply)
	}
	for _, cells := range parsed.ResultTable.Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, fmt.Sprint(cell))
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (p *pinotTrial) rows(sql string) [][]string {
	p.t.Helper()
	rows, err := pinotRows(p.engine.query(sql))
	if err != nil {
		p.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// ask takes the last column for the value of the group that the others name.
func (p *pinotTrial) ask(sql string) rigAnswer {
	p.t.Helper()
	return answerOfRows(p.t, p.rows(sql))
}

// check compares Pinot's answers with HiCam's.
func (p *pinotTrial) check(when string) {
	p.t.Helper()
	p.checkSums(when)
	p.checkTotals(when)
	p.checkOtherKinds(when)
}

func (p *pinotTrial) checkSums(when string) {
	p.t.Helper()
	// The rig has nothing between 23 and 24 hours old.
	lastDay := p.Sum("fs.bytes", "app", "from="+p.now.Add(-23*time.Hour).Format(time.RFC3339), "to="+p.To.Format(time.RFC3339))
	top := shippedFile(p.t, "pinot", "top-apps.sql")
	wantRanking(p.t, when+", top apps", p.rows(top), lastDay)
	wantRanking(p.t, when+", egress", p.rows(shippedFile(p.t, "pinot", "egress.sql")), p.Sum("fs.bytes", "owner,src_zone,dst_zone", "where=cross_zone=true"))

	for _, c := range []struct{ name, by, columns string }{
		{"fs.bytes", "app,user,owner,op,path,dataset,zone,cross_zone", `app, "user", owner, op, "path", dataset, "zone", cross_zone`},
		{"fs.bytes", "path", `JSON_EXTRACT_SCALAR(tags, '$.path', 'STRING', '')`},
		{"fs.bytes_by_host", "host", "host"},
		{"rig.huge", "app", "app"},
	} {
		sql := fmt.Sprintf(`SELECT %s, SUMPRECISION("value") FROM hicam_metrics WHERE name = '%s' GROUP BY %[1]s LIMIT 10000`, c.columns, c.name)
		wantRigAnswer(p.t, when+", "+sql, p.ask(sql), p.Sum(c.name, c.by))
	}

	// It can be more than double, since HiCam's own retries add repeats too.
	control := p.ask(strings.ReplaceAll(top, "hicam_metrics", "hicam_control"))
	for app, sum := range lastDay {
		if once := exactNumber(p.t, sum); exactNumber(p.t, control[app]).Cmp(once.Add(once, once)) < 0 {
			p.t.Errorf("%s, without dedup %q has %s, want at least twice %s", when, app, control[app], sum)
		}
	}
}

func (p *pinotTrial) checkTotals(when string) {
	p.t.Helper()
	day := func(millis string) string {
		return time.UnixMilli(exactNumber(p.t, millis).Num().Int64()).UTC().Format(time.DateOnly)
	}

	got := rigAnswer{}
	for group, count := range p.ask(`SELECT name, JSON_EXTRACT_SCALAR(tags, '$.region', 'STRING', ''), "period", window_start, "value" FROM hicam_distinct LIMIT 10000`) {
		start := strings.LastIndex(group, " ") + 1
		got[group[:start]+day(group[start:])] = count
	}
	wantRigAnswer(p.t, when+", totals", got, p.Totals())

	clear(got)
	for group, count := range p.ask(shippedFile(p.t, "pinot", "active-users.sql")) {
		cells := strings.Split(group, " | ")
		cells[1] = day(cells[1])
		got[strings.Join(cells, " | ")] = count
	}
	wantRigAnswer(p.t, when+", active users", got, activeUserTotals(p.integrationRig))
}

// checkOtherKinds compares each gauge and histogram with its event, as /v1/sum has neither.
func (p *pinotTrial) checkOtherKinds(when string) {
	p.t.Helper()
	type measurement struct {
		ID, Kind             string
		Min, Max, Sum, Count float64
		Tags                 map[string]string
		Buckets              []map[string]any
	}
	describe := func(into rigAnswer, event []byte) {
		var m measurement
		p.must(json.Unmarshal(event, &m))
		if m.Kind != "counter" {
			into[m.ID] = fmt.Sprint(m)
		}
	}
	got, want := rigAnswer{}, rigAnswer{}
	for _, record := range p.originals["metrics"] {
		describe(want, record.Value)
	}
	rows := p.rows(`SELECT id, kind, "min", "max", "sum", "count", tags, buckets FROM hicam_metrics WHERE kind != 'counter' LIMIT 10000`)
	if len(rows) != len(want) {
		p.t.Errorf("%s, %d gauges and histograms, want %d", when, len(rows), len(want))
	}
	for _, r := range rows {
		describe(got, fmt.Appendf(nil, `{"id":%q,"kind":%q,"min":%s,"max":%s,"sum":%s,"count":%s,"tags":%s,"buckets":%s}`, r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]))
	}
	wantRigAnswer(p.t, when+", gauges and histograms", got, want)
}
