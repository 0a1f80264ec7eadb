//go:build integrations

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestIntegrationPinotCurrent(t *testing.T) {
	classpath := pinotClasspath(t, "pinot-current", "testdata/pinot/Embedded.java", "testdata/pinot/Table.java")
	g := newIntegrationRig(t, "")
	embedded := startEmbeddedPinot(t, g, classpath)

	p := newPinotTrial(t, g, embedded)
	p.repeat()
	p.check("in consuming segments")

	for table := range embedded.topics {
		embedded.call(map[string]any{"do": "reload", "table": table})
	}
	p.repeat()
	p.check("after a reload")

	checkPinotFindsSpreadApp(p, embedded)
	checkPinotRemembersIDsForThreeDays(p, embedded)
}

// checkPinotFindsSpreadApp hides a top app behind more groups than a server keeps by default.
func checkPinotFindsSpreadApp(p *pinotTrial, embedded *embeddedPinot) {
	now := time.Now()
	for partition := range 2 {
		for n := range 5100 {
			id := fmt.Sprintf("crowd%d-%d", partition, n)
			app, bytes := id, 3
			if n == 0 {
				app, bytes = "spread", 2
			}
			embedded.consume("hicam_metrics", partition, now, pinotCounter(id, "fs.bytes", app, now, bytes))
		}
	}
	top := shippedFile(p.t, "pinot", "top-apps.sql")
	if got := p.ask(top); got["spread"] != "4" {
		p.t.Errorf("the top apps are %q, want spread among them with 4", got)
	}
	if got := p.ask(top[strings.Index(top, "SELECT"):]); got["spread"] != "" {
		p.t.Errorf("the top apps are right without the query's settings, so this shows nothing: %q", got)
	}
}

// The days count from an event's sending, however old its window.
func checkPinotRemembersIDsForThreeDays(p *pinotTrial, embedded *embeddedPinot) {
	now := time.Now()
	for _, step := range []struct {
		hours   int
		id, sum string
	}{{0, "late-0", "1"}, {71, "late-1", "2"}, {71, "late-0", "2"}, {73, "late-0", "3"}} {
		sent := now.Add(time.Duration(step.hours) * time.Hour)
		embedded.consume("hicam_metrics", 0, sent, pinotCounter(step.id, "late", "", now.AddDate(0, 0, -30), 1))
		got := p.ask(`SELECT SUMPRECISION("value") FROM hicam_metrics WHERE name = 'late'`)
		wantRigAnswer(p.t, fmt.Sprintf("%s sent after %d hours", step.id, step.hours), got, rigAnswer{"": step.sum})
	}
}

// embeddedPinot talks to testdata/pinot/Embedded.java, and stands in for Pinot's Kafka client.
type embeddedPinot struct {
	t        *testing.T
	rig      *integrationRig
	log      string
	requests *json.Encoder
	replies  *bufio.Reader
	topics   map[string]string        // by table
	next     map[string]map[int]int64 // offsets, by table and partition
}

func startEmbeddedPinot(t *testing.T, g *integrationRig, classpath string) *embeddedPinot {
	t.Helper()
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	g.must(err)
	defer func() { _ = log.Close() }()

	// It ends with its standard input, and so with this process.
	cmd := exec.CommandContext(t.Context(), "java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.io.tmpdir="+dir, "-cp", classpath, "Embedded", dir)
	cmd.Stderr = log
	in, err := cmd.StdinPipe()
	g.must(err)
	out, err := cmd.StdoutPipe()
	g.must(err)
	g.must(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return &embeddedPinot{t, g, log.Name(), json.NewEncoder(in), bufio.NewReader(out), map[string]string{}, map[string]map[int]int64{}}
}

func (e *embeddedPinot) call(request map[string]any) (reply []byte) {
	e.t.Helper()
	err := e.requests.Encode(request)
	if err == nil {
		reply, err = e.replies.ReadBytes('\n')
	}
	if err != nil {
		log, _ := os.ReadFile(e.log)
		e.t.Fatalf("%s: %v; Pinot's log ends:\n%s", request["do"], err, log[max(0, len(log)-6000):])
	}
	return reply
}

func (e *embeddedPinot) create(schema, table string) {
	e.t.Helper()
	e.call(map[string]any{"do": "create", "schema": schema, "table": table})
	var config struct {
		TableName       string
		IngestionConfig struct {
			StreamIngestionConfig struct{ StreamConfigMaps [1]map[string]string }
		}
	}
	e.rig.must(json.Unmarshal([]byte(table), &config))
	topic := config.IngestionConfig.StreamIngestionConfig.StreamConfigMaps[0]["stream.kafka.topic.name"]
	e.topics[config.TableName], e.next[config.TableName] = strings.TrimPrefix(topic, e.rig.Prefix+"."), map[int]int64{}
}

func (e *embeddedPinot) catchUp() {
	e.t.Helper()
	for table, topic := range e.topics {
		for _, m := range e.rig.Records(topic) {
			if m.Offset >= e.next[table][m.Partition] {
				e.consume(table, m.Partition, m.Time, m.Value)
				e.next[table][m.Partition] = m.Offset + 1
			}
		}
	}
}

func (e *embeddedPinot) consume(table string, partition int, sent time.Time, value []byte) {
	e.t.Helper()
	e.call(map[string]any{"do": "consume", "table": table, "partition": partition, "timestamp": sent.UnixMilli(), "value": string(value)})
}

func (e *embeddedPinot) query(sql string) []byte {
	e.t.Helper()
	return e.call(map[string]any{"do": "query", "sql": sql})
}
