package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

const hadoopJobs = "io.hicam.hadoop.jobs."

// hadoopSettings switch metering on, as docs/clients/hadoop.md says to.
func hadoopSettings(urls string) []string {
	return []string{
		"hicam.urls=" + urls,
		"hicam.close.timeout=25s", // for a busy machine
		"fs.hdfs.impl=io.hicam.hadoop.MeteredHdfs",
		"fs.file.impl=io.hicam.hadoop.MeteredLocal",
		"fs.s3a.impl=io.hicam.hadoop.MeteredS3A",
		"fs.gs.impl=io.hicam.hadoop.MeteredGcs",
		"fs.AbstractFileSystem.hdfs.impl=io.hicam.hadoop.MeteredFileContext",
		"fs.AbstractFileSystem.file.impl=io.hicam.hadoop.MeteredFileContext",
		"fs.AbstractFileSystem.s3a.impl=io.hicam.hadoop.MeteredFileContext",
		"fs.AbstractFileSystem.gs.impl=io.hicam.hadoop.MeteredFileContext",
		"dfs.replication=1",
	}
}

// startHadoopCluster returns the URI of a MiniDFSCluster that ends with the test.
func startHadoopCluster(t testing.TB) string {
	t.Helper()
	cluster, err := services.StartHDFS(t.Context(), t.TempDir(), "dfs.permissions.enabled=false")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return "hdfs://" + cluster.Addr
}

// sparkJob gives a job its Hadoop settings as spark-submit does, in system properties.
func sparkJob(t testing.TB, class string, settings []string, args ...string) *exec.Cmd {
	t.Helper()
	options := "JDK_JAVA_OPTIONS=-Dspark.master=local[2] -Dspark.ui.enabled=false -Dspark.driver.host=127.0.0.1 -Dspark.sql.shuffle.partitions=2"
	// Shipping a file makes Spark open a file system before it has an app id.
	options += ` "-Dspark.files=` + filepath.Join(services.Checkout(), "go.mod") + `"`
	for _, setting := range settings {
		options += " -Dspark.hadoop." + setting
	}
	cmd := javaCommand(t, hadoopJobs+class, args...)
	cmd.Env = append(cmd.Env, options, "SPARK_USER=etl", "HADOOP_USER_NAME=etl")
	return cmd
}

func runHadoopJob(t testing.TB, cmd *exec.Cmd) (stdout, log string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("the job: %v\n%s\n%s", err, out, stderr.Bytes()[max(0, stderr.Len()-12_000):])
	}
	return string(out), stderr.String()
}

// hadoopSums returns a metric's sums by the values of some tags, joined with commas.
func hadoopSums(s *server, name, by string, where ...string) map[string]int64 {
	params := []string{"name=" + name, "by=" + by}
	for _, w := range where {
		params = append(params, "where="+w)
	}
	sums := map[string]int64{}
	for _, row := range s.Ask("/v1/sum", params...).Rows {
		var values []string
		for tag := range strings.SplitSeq(by, ",") {
			values = append(values, row.Tags[tag])
		}
		sums[strings.Join(values, ",")] = row.Value
	}
	return sums
}

// checkTrips compares what HiCam has with the sizes of the files that TripsJob printed.
func checkTrips(t *testing.T, s *server, printed string, partitions int) {
	t.Helper()
	var app string
	var withManifests []string
	sizes := map[string]int64{}
	for line := range strings.Lines(printed) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "app":
			app = fields[1]
		case len(fields) == 3 && fields[0] == "file" && fields[1] != "0":
			size, _ := strconv.ParseInt(fields[1], 10, 64)
			dir := fields[2][:strings.LastIndex(fields[2], "/")]
			if strings.HasSuffix(fields[2], "/_SUCCESS") {
				withManifests = append(withManifests, dir)
			} else {
				sizes[strings.Replace(dir, "file:/", "file:///", 1)] += size
			}
		}
	}
	if len(sizes) != partitions || !strings.HasPrefix(app, "local-") {
		t.Fatalf("want an app id and %d partitions:\n%s", partitions, printed)
	}
	s.AwaitDelivery()
	s.AwaitFeeds()
	if payers := hadoopSums(s, "fs.bytes", "app,user,engine"); len(payers) != 1 || payers[app+",etl,spark"] == 0 {
		t.Errorf("billed to %v, want only %s", payers, app)
	}
	written, read := hadoopSums(s, "fs.bytes", "path", "op=write"), hadoopSums(s, "fs.bytes", "path", "op=read")
	// The manifest committer, the default on GCS, fills _SUCCESS, and writes and reads lists that it then deletes.
	for _, table := range withManifests {
		if read[table] == 0 || written[table] <= read[table] {
			t.Errorf("%s: manifests of %d bytes written and %d read", table, written[table], read[table])
		}
		delete(written, table)
		delete(read, table)
	}
	if !maps.Equal(written, sizes) {
		t.Errorf("written:\ngot  %v\nwant %v", written, sizes)
	}
	if len(read) != len(sizes) {
		t.Errorf("read:\ngot  %v\nwant %v", read, sizes)
	}
	for dir, size := range sizes {
		var slack int64
		if strings.Contains(dir, "/parquet/") { // whose indexes are not read
			slack = size / 100
			t.Logf("%s: read %d of %d", dir, read[dir], size)
		}
		if read[dir] < size-slack || read[dir] > size+slack {
			t.Errorf("%s: read %d bytes of files that have %d", dir, read[dir], size)
		}
	}
}

func TestASparkJobIsSeenWithoutBeingChanged(t *testing.T) {
	t.Parallel()
	hdfs := startHadoopCluster(t)

	t.Run("under its app and its true partitions", func(t *testing.T) {
		t.Parallel()
		s := startServer(t, "--flush-interval", "100ms")
		printed, _ := runHadoopJob(t, sparkJob(t, "TripsJob", hadoopSettings(s.URL), hdfs+"/trips", "file://"+t.TempDir()))
		checkTrips(t, s, printed, 2*3*3)
		calls := hadoopSums(s, "fs.calls", "call", "scheme=hdfs")
		for _, call := range []string{"open", "create", "read", "write", "close", "stat", "list", "delete", "rename", "mkdir"} {
			if calls[call] == 0 {
				t.Errorf("no call of %s in %v", call, calls)
			}
		}
		if rows := s.Ask("/v1/quantiles", "name=fs.latency_seconds", "where=call=create", "where=scheme=hdfs").Rows; len(rows) != 1 || rows[0].Count != calls["create"] {
			t.Errorf("the latency of %d creates: %+v", calls["create"], rows)
		}
	})

	t.Run("with HiCam down", func(t *testing.T) {
		t.Parallel()
		frozen, err := net.Listen("tcp", "127.0.0.1:0") // takes connections and never answers
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = frozen.Close() }()
		settings := append(hadoopSettings("http://"+frozen.Addr().String()), "hicam.interval=100ms", "hicam.close.timeout=200ms")
		printed, log := runHadoopJob(t, sparkJob(t, "TripsJob", settings, hdfs+"/down"))
		if !strings.Contains(printed, "/down/csv/day=2026-12-22/") || !strings.Contains(log, "not delivered") {
			t.Errorf("want the job's files, and a word on what was lost:\n%s\n%s", printed, log[max(0, len(log)-3000):])
		}
	})

	t.Run("Hadoop alone", func(t *testing.T) {
		t.Parallel()
		testHadoopAlone(t, hdfs)
	})
}

// BenchmarkSparkOverhead runs the job's metered and plain forms in turns, for three minutes or with
// -short for 20 seconds. Use -benchtime=1x.
func BenchmarkSparkOverhead(b *testing.B) {
	seconds := "180"
	if testing.Short() {
		seconds = "20"
	}
	s, metered := startServer(b), startHadoopCluster(b)
	plain := strings.Replace(metered, "127.0.0.1", "localhost", 1)
	cmd := sparkJob(b, "TripsBenchmark", hadoopSettings(s.URL), metered+"/metered", plain+"/plain", "300000", seconds)
	cmd.Env = append(cmd.Env, "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4") // the tests' JVMs stop at the quick compiler
	printed, _ := runHadoopJob(b, cmd)

	s.AwaitDelivery()
	s.AwaitFeeds()
	want := []string{metered + "/metered/csv", metered + "/metered/parquet"}
	if got := slices.Sorted(maps.Keys(hadoopSums(s, "fs.bytes", "dataset"))); !slices.Equal(got, want) {
		b.Fatalf("metered %v, want only %v", got, want)
	}
	var pairs, sum, squares, plainNanos float64
	for line := range strings.Lines(printed) {
		var with, without float64
		if _, err := fmt.Sscanf(line, "pair %f %f", &with, &without); err == nil {
			ratio := math.Log(with / without)
			pairs, sum, squares, plainNanos = pairs+1, sum+ratio, squares+ratio*ratio, plainNanos+without
		}
	}
	if pairs < 2 {
		b.Fatalf("too few runs:\n%s", printed)
	}
	mean := sum / pairs
	b.ReportMetric(plainNanos/pairs, "ns/op")
	b.ReportMetric(100*math.Expm1(mean), "overhead-%")
	b.ReportMetric(100*2*math.Sqrt((squares/pairs-mean*mean)/(pairs-1)), "two-standard-errors-%")
	b.ReportMetric(pairs, "pairs")
}
