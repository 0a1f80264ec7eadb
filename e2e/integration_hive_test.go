//go:build integrations

package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// hiveWarehouse is the shipped tables over a rig's archive.
type hiveWarehouse struct {
	sqlShell
	g               *integrationRig
	archive, totals string
	from, to        string // the queries' days
}

func (w hiveWarehouse) day(n int) string { return w.g.From.AddDate(0, 0, n).Format(time.DateOnly) }

// run applies shipped files, which Hive's own parser must take too.
func (w hiveWarehouse) run(by string, files ...string) [][]string {
	w.t.Helper()
	variables := strings.NewReplacer("${hivevar:archive}", w.archive, "${hivevar:totals}", w.totals,
		"${hivevar:from}", w.from, "${hivevar:to}", w.to, "${hivevar:by}", by)
	statements := shippedStatements(w.t, "hive", nil, files...)
	for _, statement := range statements {
		if !strings.HasPrefix(statement, "SET ") { // a command of Hive's shell
			w.do("parse", variables.Replace(statement))
		}
	}
	set := []string{"SET archive=" + w.archive, "SET totals=" + w.totals, "SET from=" + w.from, "SET to=" + w.to, "SET by=" + by}
	return w.do("sql", append(set, statements...)...)
}

// configure restarts the server with prices that try each rule of precedence. The first day's bytes
// from dca to gcp have no price.
func (w hiveWarehouse) configure(retention string) {
	w.t.Helper()
	config, _, _ := strings.Cut(rigConfig, "prices:")
	config += fmt.Sprintf("archive: {dir: %q, every: 1s}\nretention: {%s}\nprices:\n  unit: GiB\n  links:\n", w.archive, retention)
	var rows []string
	for _, l := range [][4]string{
		{"gcp", "*", "0.12", ""}, {"gcp", "dca", "0.070000001", w.day(1)}, {"gcp", "dca", "0.06", w.day(2)}, {"gcp", "dca", "5", w.day(9)},
		{"*", "gcp", "1234567.5", w.day(1)}, {"d*", "*", "0.02", w.day(2)}, {"d*", "g*", "0.03", w.day(2)}, {"d_*", "gcp", "9", ""}, {"%", "*", "9", ""},
	} {
		config += strings.Replace(fmt.Sprintf("    - {from: %q, to: %q, price: %s, since: %s}\n", l[0], l[1], l[2], l[3]), ", since: }", "}", 1)
		rows = append(rows, fmt.Sprintf("('%s', '%s', %s, '%s')", l[0], l[1], l[2], l[3]))
	}
	w.g.must(os.WriteFile(w.g.args[slices.Index(w.g.args, "--config")+1], []byte(config), 0o600))
	w.g.Restart()
	w.do("sql", "INSERT OVERWRITE TABLE hicam_prices VALUES "+strings.Join(rows, ", "))
}

// read sends bytes that cost 0.12 a GiB on the rig's first day and before.
func (w hiveWarehouse) read(day int, user string, bytes int64) {
	w.g.send(map[string]any{
		"time": w.g.From.AddDate(0, 0, day), "tags": map[string]string{"app": "etl", "user": user, "host": "dca-1"},
		"counters": []any{rigCounter("fs.bytes", bytes, map[string]string{"path": "gs://lake/late", "op": "read"})},
	})
}

func (w hiveWarehouse) awaitArchive() {
	w.t.Helper()
	w.g.AwaitDelivery()
	w.g.AwaitFeeds()
	now, gauge := time.Now(), regexp.MustCompile(`(?m)^hicam_store_archive_timestamp_seconds (.*)$`)
	eventually(w.t, "the archive to have every row", func() bool {
		_, metrics := w.g.Get("/metrics")
		seconds, err := strconv.ParseFloat(gauge.FindStringSubmatch(metrics)[1], 64)
		return err == nil && seconds > float64(now.Unix()+1)
	})
	w.run("", "refresh.sql")
}

func (w hiveWarehouse) sum(name, by string, params ...string) rigAnswer {
	w.t.Helper()
	return w.g.Sum(name, by, append(params, "from="+w.from, "to="+w.to)...)
}

// wantSums requires every event so many times, in the partition of its day.
func (w hiveWarehouse) wantSums(what string, times int) {
	w.t.Helper()
	want := rigAnswer{}
	for name, by := range map[string]string{"fs.bytes": "app,user,path,op", "rig.huge": "app,user"} {
		for group, sum := range w.sum(name, by, "step=1d") {
			for range times {
				addToGroup(w.t, want, name+" | "+group, sum)
			}
		}
	}
	rows := w.do("sql", `SELECT name, concat(day, 'T00:00:00Z'), tags['app'], concat_ws(' | ', tags['user'], tags['path'], tags['op']), sum(value)
		FROM hicam WHERE kind = 'counter' AND name IN ('fs.bytes', 'rig.huge') GROUP BY ALL`)
	wantRigAnswer(w.t, what, answerOfRows(w.t, rows), want)
}

func (w hiveWarehouse) wantReport(by string) {
	w.t.Helper()
	report, err := csv.NewReader(strings.NewReader(w.output("report", "--server", w.g.URL, "--from", w.from, "--to", w.to, "--by", by, "--format", "csv"))).ReadAll()
	w.g.must(err)
	var got, want []string
	line := func(cells []string) string { // five of text, then bytes, price and cost
		for i := 5; i < len(cells); i++ {
			if cells[i] != "" {
				cells[i] = exactNumber(w.t, cells[i]).FloatString(9)
			}
		}
		return strings.Join(cells, " | ")
	}
	for _, row := range report[1:] {
		want = append(want, line(append(row[:7:7], row[slices.Index(report[0], "cost")])))
	}
	for _, row := range w.run(by, "queries/chargeback.sql") {
		got = append(got, line(row))
	}
	slices.Sort(got)
	slices.Sort(want)
	if text := strings.Join(want, "\n"); !slices.Equal(got, want) {
		w.t.Errorf("chargeback by %s:\n%s\nthe report:\n%s", by, strings.Join(got, "\n"), text)
	} else if !strings.Contains(text, "| priced |") || !strings.Contains(text, "| local |") || !strings.Contains(text, "dca | gcp | unpriced |") {
		w.t.Errorf("the report lacks a kind of line:\n%s", text)
	}
}

// output is a command's standard output, without its warnings.
func (w hiveWarehouse) output(args ...string) string {
	w.t.Helper()
	var warnings strings.Builder
	cmd := exec.CommandContext(w.t.Context(), hicamBinary(w.t), args...)
	cmd.Stderr = &warnings
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("hicam %v: %v\n%s", args, err, &warnings)
	}
	return string(out)
}

// wantEachKind reads the columns that only gauges and histograms have.
func (w hiveWarehouse) wantEachKind(what string) {
	w.t.Helper()
	low, high, sum, count := math.Inf(1), math.Inf(-1), 0.0, 0
	seen := map[string]bool{}
	for _, m := range w.g.Records("metrics") {
		var e struct {
			ID, Kind      string
			Min, Max, Sum float64
			Count         int
		}
		if w.g.must(json.Unmarshal(m.Value, &e)); e.Kind == "gauge" && !seen[e.ID] {
			low, high, sum, count, seen[e.ID] = min(low, e.Min), max(high, e.Max), sum+e.Sum, count+e.Count, true
		}
	}
	// The readings are quarters, so their sum is exact. Each batch has one, and the same histogram.
	want := rigAnswer{
		fmt.Sprintf("%.2f %.2f %.2f", low, high, sum): fmt.Sprint(count),
		"-Infinity 0.01": fmt.Sprint(2 * count), "0.01 0.5": fmt.Sprint(7 * count), "Infinity": fmt.Sprint(count),
	}
	rows := w.do("sql", `SELECT format_string('%.2f %.2f %.2f', min(min), max(max), sum(sum)), sum(value) FROM hicam WHERE kind = 'gauge'
		UNION ALL SELECT concat_ws(' ', gt, le), sum(value) FROM hicam WHERE kind = 'histogram' GROUP BY gt, le`)
	wantRigAnswer(w.t, what, answerOfRows(w.t, rows), want)
}

func TestIntegrationHive(t *testing.T) {
	build := builtJVM(t)
	shell := startSQLShell(t, "hive/HiveShell.java", "io.hicam.spark.HiveShell", build.jar, build.testClasses, build.libraries)
	w := hiveWarehouse{sqlShell: shell, archive: t.TempDir(), totals: t.TempDir()}
	g := newIntegrationRig(t, fmt.Sprintf("archive: {dir: %q, every: 1s}", w.archive))
	w.g = g
	w.from, w.to = w.day(-9), w.day(3)
	tail := func(file string) {
		totals := w.output("tail", "--kafka", g.Broker, "--topic-prefix", g.Prefix, "--topic", "distinct")
		g.must(os.WriteFile(filepath.Join(w.totals, file), []byte(totals), 0o600))
	}
	tail("first.jsonl")
	g.Repeat()
	tail("second.jsonl")
	w.run("", "tables.sql", "prices.sql")
	w.configure("windows: 30d")
	// At half a cent, and on either side of it.
	for user, bytes := range map[string]int64{"half": 1 << 27, "below": 1<<27 - 1, "refund": -1 << 27, "smaller-refund": 1 - 1<<27} {
		w.read(0, user, bytes)
	}
	w.awaitArchive()

	wantRigAnswer(t, "active users", answerOfRows(t, w.run("", "queries/active-users.sql")), activeUserTotals(g))
	totals := w.do("sql", "SELECT name, get_json_object(tags, '$.region'), period, first_day, value FROM hicam_totals")
	wantRigAnswer(t, "all totals", answerOfRows(t, totals), g.Totals())
	wantRanking(t, "top apps", w.run("", "queries/top-apps.sql"), w.sum("fs.bytes", "app"))
	wantRanking(t, "egress", w.run("", "queries/egress.sql"), w.sum("fs.bytes", "owner,src_zone,dst_zone", "where=cross_zone=true"))
	w.wantReport("user")
	for _, reader := range []struct{ name, isSparks string }{{"Hive's Parquet reader", "false"}, {"Spark's Parquet reader", "true"}} {
		w.do("sql", "SET spark.sql.hive.convertMetastoreParquet="+reader.isSparks)
		plan := w.do("sql", "EXPLAIN SELECT * FROM hicam")[0][0]
		if strconv.FormatBool(!strings.Contains(plan, "Scan hive")) != reader.isSparks {
			t.Errorf("this is not %s:\n%s", reader.name, plan)
		}
		w.wantSums(reader.name, 1)
		w.wantEachKind(reader.name)
	}

	backup := filepath.Join(t.TempDir(), "backup.tar")
	mustRunHicam(t, "backup", backup, "--server", g.URL)
	w.read(0, "ana", 1001)
	w.read(-5, "ana", 1002)
	w.awaitArchive()
	w.wantSums("late events, for an old and a new partition", 1)

	w.configure("windows: 1h, hours: 1d")
	eventually(t, "the first day to be rolled up", func() bool {
		_, body := g.Get("/v1/sum?name=fs.bytes&from=" + w.day(0) + "&to=" + w.day(0) + "T00:01:00Z")
		return strings.Contains(body, `"to":"`+w.day(1))
	})
	w.read(0, "ana", 1003)
	w.awaitArchive()
	w.wantSums("a roll-up, and an event after it", 1)

	restoreInto(t, g.server, backup)
	w.awaitArchive()
	if aside, _ := filepath.Glob(filepath.Join(w.archive, "_superseded", "*", "day=*", "kind=*", "*.parquet")); len(aside) == 0 {
		t.Error("the restored server did not archive any rows again")
	}
	if out, ok := runHicam(t, "", "export", w.archive, "--server", g.URL); ok || !strings.Contains(out, "is not empty") {
		t.Errorf("an export into the archive: %s", out)
	}
	w.wantSums("a restore, and an export into the archive", 1)
	w.wantReport("owner")
	bare := w.do("sql", "SELECT tags['app'], sum(value) FROM parquet.`"+w.archive+"` WHERE name = 'fs.bytes' GROUP BY ALL")
	wantRigAnswer(t, "the directory, read without a table", answerOfRows(t, bare), w.sum("fs.bytes", "app"))

	// The control: an export holds the same events, so one that is copied in by hand doubles them.
	export := filepath.Join(t.TempDir(), "export")
	mustRunHicam(t, "export", export, "--server", g.URL)
	g.must(os.CopyFS(w.archive, os.DirFS(export)))
	w.run("", "refresh.sql")
	w.wantSums("an export copied into the archive", 2)
}
