package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// startObjectStores returns the settings with which Hadoop's connectors find s3a://lake and gs://lake
// on this machine, and look for no credentials.
func startObjectStores(t *testing.T) []string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "stores")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "./stores").CombinedOutput(); err != nil {
		t.Fatalf("build the stores: %v\n%s", err, out)
	}
	cmd, err := services.Tethered(binary)
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	var s3, gcs string
	if _, err := fmt.Fscanln(out, &s3, &gcs); err != nil {
		t.Fatal(err)
	}
	return []string{
		"fs.s3a.endpoint=" + s3, "fs.s3a.endpoint.region=us-east-1", "fs.s3a.path.style.access=true",
		"fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		"fs.s3a.access.key=dummy", "fs.s3a.secret.key=dummy", "fs.s3a.fast.upload.buffer=array",
		"fs.s3a.retry.limit=1", "fs.s3a.attempts.maximum=1",
		"fs.gs.storage.root.url=" + gcs + "/", "fs.gs.auth.type=UNAUTHENTICATED", "fs.gs.project.id=dummy",
		"fs.gs.client.type=HTTP_API_CLIENT", "fs.gs.http.max.retry=1",
		"fs.gs.operation.move.enable=false", // the local server can only copy and delete
	}
}

// keepLocal makes a JVM send any request that is not for the loopback interface to a proxy, which
// fails the test.
func keepLocal(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a connector wanted to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	_, port, _ := net.SplitHostPort(proxy.Listener.Addr().String())
	cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true", fmt.Sprintf(
		"JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%s -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]s -Dhttp.nonProxyHosts=127.0.0.1|localhost", port))
	return cmd
}

func TestHadoopsConnectorsForS3AndGCSAreMetered(t *testing.T) {
	t.Parallel()
	stores := startObjectStores(t)
	s := startServer(t, "--flush-interval", "100ms")
	// Local files stay plain, since the committer on GCS keeps notes in one.
	settings := slices.Concat(hadoopSettings(s.URL), stores, []string{"fs.file.impl=org.apache.hadoop.fs.LocalFileSystem"})

	printed, _ := runHadoopJob(t, keepLocal(t, sparkJob(t, "TripsJob", settings, "s3a://lake/trips", "gs://lake/trips")))
	checkTrips(t, s, printed, 2*2*3)

	cmd := keepLocal(t, javaCommand(t, hadoopJobs+"PlainJob", hadoopOptions(settings)...))
	checkPlainJob(t, s, cmd, "0034", "s3a://lake/plain", "gs://lake/plain")
}
