package e2e

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// hadoopOptions turns settings into the arguments that Hadoop's commands take.
func hadoopOptions(settings []string, args ...string) (options []string) {
	for _, setting := range settings {
		options = append(options, "-D", setting)
	}
	return append(options, args...)
}

// checkPlainJob runs PlainJob, as a YARN container, and compares what HiCam has.
func checkPlainJob(t *testing.T, s *server, cmd *exec.Cmd, id string, roots ...string) {
	t.Helper()
	cmd.Args = append(cmd.Args, roots...)
	cmd.Env = append(cmd.Env, "CONTAINER_ID=container_e1_1735_"+id+"_01_000002", "NM_HOST=h7", "HADOOP_USER_NAME=etl")
	runHadoopJob(t, cmd)
	want := map[string]int64{}
	for _, root := range roots {
		for _, series := range []string{"open,read", "open,write", "builders,read", "builders,write", "context,read", "context,write", "late,write"} {
			want[root+"/"+series] = 1000
		}
		if strings.HasPrefix(root, "hdfs:") {
			delete(want, root+"/builders,write") // the gap that docs/clients/hadoop.md states
		}
	}
	s.AwaitDelivery()
	s.AwaitFeeds()
	app := "app=application_1735_" + id
	if got := hadoopSums(s, "fs.bytes", "path,op", app, "user=etl"); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if hosts := hadoopSums(s, "fs.bytes_by_host", "host", app); len(hosts) != 1 || hosts["h7"] == 0 {
		t.Errorf("hosts: %v", hosts)
	}
}

// testHadoopAlone has neither Spark nor any connector on the class path.
func testHadoopAlone(t *testing.T, hdfs string) {
	old, err := services.Classpath(t.Context(), "hadoop33")
	if err != nil {
		t.Fatal(err)
	}
	s, build := startServer(t, "--flush-interval", "100ms"), builtJVM(t)
	classpath, settings := []string{build.jar, build.testClasses, old}, hadoopSettings(s.URL)

	t.Run("version 3.3, up to the last shutdown hook", func(t *testing.T) {
		cmd := javaWith(t, classpath, hadoopJobs+"PlainJob", hadoopOptions(settings)...)
		checkPlainJob(t, s, cmd, "0033", hdfs+"/plain", "file://"+t.TempDir())
	})

	check := func(t *testing.T, status int, args []string, want ...string) {
		t.Helper()
		cmd := javaWith(t, classpath, "io.hicam.hadoop.Check", args...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(want, func(w string) bool { return !strings.Contains(string(out), w) }) {
			t.Errorf("want status %d and %q, got %v:\n%s", status, want, cmd.ProcessState, out)
		}
	}
	t.Run("the self-check passes", func(t *testing.T) {
		check(t, 0, hadoopOptions(settings, hdfs, "file:///"), "HiCam took a report", hdfs+" is served by", "metering is active")
	})
	t.Run("the self-check says why not", func(t *testing.T) {
		wrong := []string{"hicam.urls=" + s.URL + "/wrong", "hicam.close.timeout=1ms", "fs.s3a.impl=io.hicam.hadoop.MeteredS3A"}
		check(t, 1, hadoopOptions(wrong, hdfs, "s3a://lake"), "HiCam took no report",
			"set fs.hdfs.impl to io.hicam.hadoop.MeteredHdfs", "the connector must share a class path", "metering is NOT active")
	})
}
