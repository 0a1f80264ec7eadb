//go:build integrations

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/services"
)

const (
	flinkDatabase = "jdbc:derby:memory:hicam"
	flinkTags     = "app,user,owner,op,src_zone,dst_zone,cross_zone,dataset"
)

// flinkJob is the shipped job with a directory of its own, writing every few seconds and not every hour.
type flinkJob struct {
	sqlShell
	g    *integrationRig
	dir  string
	zone *time.Location
	ttl  string // if not empty, in place of the shipped one
}

func (j flinkJob) tables() []string {
	return shippedStatements(j.t, "flink", map[string]string{
		"127.0.0.1:9092": j.g.Broker, "'hicam.": "'" + j.g.Prefix + ".", "/mnt/warehouse": j.dir,
		"jdbc:postgresql://127.0.0.1:5432/hicam": flinkDatabase, "Etc/UTC": j.zone.String(),
	}, "tables.sql")
}

func (j flinkJob) start(settings ...string) {
	j.t.Helper()
	replace := map[string]string{
		"/mnt/warehouse": j.dir, "'1 min'": "'2 s'",
		"INTERVAL '1' HOUR, INTERVAL '5' MINUTE": "INTERVAL '3' SECOND, INTERVAL '1' SECOND",
	}
	if j.ttl != "" {
		replace["24 h"] = j.ttl
	}
	j.do("sql", append(append(settings, j.tables()...), shippedStatements(j.t, "flink", replace, "job.sql")...)...)
}

func (j flinkJob) stop() (savepoint string) {
	j.t.Helper()
	return j.do("savepoint", "file://"+filepath.Join(j.dir, "savepoints"))[0][0]
}

func (j flinkJob) query(statements ...string) [][]string {
	j.t.Helper()
	return j.do("sql", append(j.tables(), statements...)...)
}

// written sums the finished files by "name | day | hour | flinkTags".
func (j flinkJob) written() rigAnswer {
	j.t.Helper()
	files, err := filepath.Glob(filepath.Join(j.dir, "hicam_hours", "day=*", "part-*"))
	j.g.must(err)
	sums := rigAnswer{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		j.g.must(err)
		for line := range strings.Lines(string(text)) {
			var row map[string]any
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.UseNumber()
			j.g.must(decoder.Decode(&row))
			group := fmt.Sprint(row["name"], " | ", filepath.Base(filepath.Dir(file)), " | ", row["hour_start"])
			for tag := range strings.SplitSeq(flinkTags, ",") {
				value, _ := row[tag].(string)
				group += " | " + value
			}
			addToGroup(j.t, sums, group, fmt.Sprint(row["value"]))
		}
	}
	return sums
}

// await waits until the job has written each of the server's sums so many times, each in its own hour.
func (j flinkJob) await(what string, times int) {
	j.t.Helper()
	want := rigAnswer{}
	tags := strings.Split(flinkTags, ",")
	for name, has := range map[string]int{"fs.bytes": 8, "fs.bytes_by_host": 7, "rig.huge": 3} { // of the tags, the first so many
		for group, sum := range j.g.Sum(name, strings.Join(tags[:has], ","), "from="+j.g.From.AddDate(0, 0, -7).Format(time.DateOnly), "to="+j.g.To.Format(time.DateOnly), "step=30m") {
			stamp, values, _ := strings.Cut(group+strings.Repeat(" | ", len(tags)-has), " | ")
			at, err := time.Parse(time.RFC3339, stamp)
			j.g.must(err)
			at = at.In(j.zone)
			hour := time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), 0, 0, 0, j.zone)
			for range times {
				addToGroup(j.t, want, fmt.Sprint(name, " | day=", at.Format(time.DateOnly), " | ", hour.UnixMilli(), " | ", values), sum)
			}
		}
	}
	// A job's start takes longer than eventually allows on a busy machine.
	for deadline := time.Now().Add(5 * time.Minute); !maps.Equal(j.written(), want); time.Sleep(time.Second) {
		if status := j.do("status")[0][0]; status == "FAILED" || time.Now().After(deadline) {
			wantRigAnswer(j.t, what, j.written(), want)
			j.t.Fatalf("%s: the job is %s", what, status)
		}
	}
}

func TestIntegrationFlink(t *testing.T) {
	jars, err := services.Classpath(t.Context(), "flink")
	if err != nil {
		t.Fatal(err)
	}
	shell, g := startSQLShell(t, "flink/FlinkShell.java", "FlinkShell", jars), newIntegrationRig(t, "retention: {windows: 30d}")
	shell.do("jdbc", append([]string{flinkDatabase + ";create=true"}, shippedStatements(t, "flink", nil, "dimensions.sql")...)...)
	// The owner maps is not listed, and one user has no owner. PostgreSQL refuses a question with a NUL
	// in it, which would stop the job for good. Derby takes it, and so shows whether it was asked.
	const nulOwner = "a\x00b"
	shell.do("jdbc", flinkDatabase, "INSERT INTO hicam_owners VALUES ('ads', 'cc-100'), ('idle', 'cc-200'), ('"+nulOwner+"', 'asked')")
	g.send(map[string]any{
		"time": g.now, "tags": map[string]string{"app": "etl", "owner": nulOwner, "host": "dca-1"},
		"counters": []any{rigCounter("fs.bytes", 5, map[string]string{"path": "gs://lake/clicks", "op": "read"})},
	})
	g.AwaitDelivery()
	g.AwaitFeeds()

	// The control, which also shows that ids are let go: a job that has forgotten them counts twice.
	// Its hours are India's, though the job's own clock stays in UTC.
	india, err := time.LoadLocation("Asia/Kolkata")
	g.must(err)
	forgetful := flinkJob{shell, g, t.TempDir(), india, "10 s"}
	forgetful.start()
	forgetful.await("each event once, in India's hours", 1)
	expiry := time.Now().Add(10 * time.Second)
	eventually(t, "the ids' time to live to end", func() bool { return time.Now().After(expiry) })
	g.Repeat()
	forgetful.await("repeats after the time to live", 2)
	forgetful.stop()

	job := flinkJob{shell, g, t.TempDir(), time.UTC, ""}
	job.start()
	job.await("each event twice", 1)
	sendLate := func(i int) {
		g.send(map[string]any{
			"time": g.now.AddDate(0, 0, []int{-1, -8}[i%2]), "tags": map[string]string{"app": "etl", "user": "ana", "host": "dca-1"},
			"counters": []any{rigCounter("fs.bytes", int64(1000+i), map[string]string{"path": fmt.Sprint("gs://lake/clicks/day=", i), "op": "read"})},
		})
	}
	// Events come until the stop, which then finds sums that are not yet written.
	for i := range 10 {
		sendLate(i)
		g.AwaitDelivery()
	}
	savepoint := job.stop()

	// These follow the new repeats in each partition, so their sums show that all was read.
	g.Repeat()
	for i := range 40 {
		sendLate(i)
	}
	g.AwaitDelivery()
	g.AwaitFeeds()
	job.start("SET 'execution.state-recovery.path' = '" + savepoint + "'")
	job.await("repeats and late events after a restart", 1)
	job.stop()

	shipped := func(file string) [][]string { return job.query(shippedStatements(t, "flink", nil, "queries/"+file)...) }
	wantRanking(t, "top apps", shipped("top-apps.sql"), g.Sum("fs.bytes", "app"))
	egress := rigAnswer{}
	for group, sum := range g.Sum("fs.bytes", "owner,src_zone,dst_zone", "where=cross_zone=true") {
		owner, _, _ := strings.Cut(group, " | ")
		egress[map[string]string{"ads": "cc-100"}[owner]+" | "+group] = sum
	}
	wantRanking(t, "egress", shipped("egress.sql"), egress)
	wantRigAnswer(t, "active users", answerOfRows(t, shipped("active-users.sql")), activeUserTotals(g))

	const batch = "SET 'execution.runtime-mode' = 'batch'"
	totals := job.query(batch, "SELECT name, tags['region'], `period`, first_day, `value` FROM hicam_totals")
	wantRigAnswer(t, "all totals", answerOfRows(t, totals), g.Totals())
	huge := job.query(batch, "SELECT app, SUM(`value`) FROM hicam_hours WHERE name = 'rig.huge' GROUP BY app")
	wantRigAnswer(t, "a sum past 64 bits", answerOfRows(t, huge), g.Sum("rig.huge", "app"))
}
