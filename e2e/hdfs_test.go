package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/hicam/hicam/fsclient"
	"github.com/hicam/hicam/internal/services"
)

// It is not parallel, because it sets the environment.
func TestTheGoHDFSClientIsMetered(t *testing.T) {
	cluster, err := services.StartHDFS(t.Context(), t.TempDir(), "dfs.blocksize=1048576", "dfs.permissions.enabled=false")
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Stop()
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Addr}, User: "etl"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := os.WriteFile(config, []byte(`zones: {hosts: {"gke-*": gcp}, paths: {"hdfs://nn1": dca1, "file://": gcp}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServer(t, "--flush-interval=100ms", "--config", config)

	newJob := func(t *testing.T, id string, variables ...string) *hdfsJob {
		variables = append([]string{"HICAM_URLS", s.URL, "HICAM_INTERVAL", "20ms", "HICAM_CLOSE_TIMEOUT", "1m",
			"CONTAINER_ID", "container_e3_1735_" + id + "_01_000002", "NM_HOST", "gke-7", "HADOOP_USER_NAME", "etl"}, variables...)
		for i := 0; i < len(variables); i += 2 {
			t.Setenv(variables[i], variables[i+1])
		}
		meter, err := fsclient.FromEnvironment()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = meter.Close() })
		return &hdfsJob{t: t, meter: meter, client: client, app: "application_1735_" + id, table: "/wh/t" + id, want: map[string]int64{}}
	}

	t.Run("under its app and its true partitions", func(t *testing.T) {
		j := newJob(t, "0001")
		j.run()
		j.deliver(s)
		j.expect(s, j.want, "fs.bytes", "op,path", "user=etl", "engine=go")
		failed := map[string]int64{"stat": 1}
		if j.earlyCloses > 0 {
			failed["close"] = j.earlyCloses
		}
		j.expect(s, failed, "fs.errors", "call")
		calls := j.sums(s, "fs.calls", "call", "scheme=hdfs")
		delete(calls, "read") // as many as the client's buffers make it
		delete(calls, "write")
		delete(calls, "close")
		if want := (map[string]int64{"mkdir": 4, "create": 2, "append": 2, "rename": 2, "open": 2, "stat": 1, "delete": 1}); !maps.Equal(calls, want) {
			t.Errorf("calls: got %v, want %v", calls, want)
		}
	})
	t.Run("past the limit on paths the bill is the same", func(t *testing.T) {
		j := newJob(t, "0002", "HICAM_MAX_PATHS", "1")
		j.run()
		j.deliver(s)
		second := func(op string) int64 { return j.want[op+",hdfs://nn1"+j.table+"/day=1"] }
		j.expect(s, map[string]int64{"read,dca1,gcp": second("read"), "write,gcp,dca1": second("write")},
			"fs.bytes", "op,src_zone,dst_zone", "path=hdfs://nn1/(other)")
	})
	t.Run("with HiCam frozen", func(t *testing.T) {
		j := newJob(t, "0003", "HICAM_CLOSE_TIMEOUT", "100ms")
		s.Signal(syscall.SIGSTOP)
		defer s.Signal(syscall.SIGCONT)
		j.run()
		if j.meter.Close() == nil {
			t.Error("Close did not say that nothing was delivered")
		}
	})
	t.Run("with HiCam down until the job is done", func(t *testing.T) {
		j := newJob(t, "0004")
		s.Kill()
		j.run()
		s.Restart()
		j.deliver(s)
		j.expect(s, j.want, "fs.bytes", "op,path")
	})
}

// hdfsJob writes a partitioned table as a committer does, and downloads it again.
type hdfsJob struct {
	t          *testing.T
	meter      *fsclient.Meter
	client     *hdfs.Client
	app, table string
	want       map[string]int64 // bytes by "op,path"

	earlyCloses int64
}

const hdfsStore = "hdfs://nn1"

func (j *hdfsJob) must(errs ...error) {
	j.t.Helper()
	if err := errors.Join(errs...); err != nil {
		j.t.Fatal(err)
	}
}

func (j *hdfsJob) run() {
	for day, size := range []int{2_500_000, 70_001} { // three blocks, and part of one
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(day)}).Read(content)
		name := fmt.Sprintf("%s/day=%d/part-0", j.table, day)
		j.write(fmt.Sprintf("%s/_temporary/0/_temporary/attempt_1_m_%d/day=%[2]d/part-0", j.table, day), name, content)
		j.read(name, content)
	}
	j.must(j.meter.Do(fsclient.CallDelete, hdfsStore, func() error { return j.client.RemoveAll(j.table + "/_temporary") }))
	err := j.meter.Do(fsclient.CallStat, hdfsStore, func() error { _, err := j.client.Stat(j.table + "/_temporary"); return err })
	if !errors.Is(err, fs.ErrNotExist) {
		j.t.Errorf("the stat of a deleted directory: %v", err)
	}
}

func (j *hdfsJob) write(staged, name string, content []byte) {
	for _, file := range []string{staged, name} {
		j.must(j.meter.Do(fsclient.CallMkdir, hdfsStore, func() error { return j.client.MkdirAll(path.Dir(file), 0o755) }))
	}
	w, err := fsclient.Create(j.meter, hdfsStore, staged, j.client.Create)
	j.must(err)
	if _, seeks := w.(io.Seeker); seeks {
		j.t.Error("the metered writer claims to seek")
	}
	j.fill(w, content[:len(content)-1000])
	w, err = fsclient.Append(j.meter, hdfsStore, staged, j.client.Append)
	j.must(err)
	j.fill(w, content[len(content)-1000:])
	j.must(j.meter.Do(fsclient.CallRename, hdfsStore, func() error { return j.client.Rename(staged, name) }))
	info, err := j.client.Stat(name)
	j.must(err)
	j.want["write,"+hdfsStore+path.Dir(name)] += info.Size()
}

func (j *hdfsJob) fill(w io.WriteCloser, content []byte) {
	_, err := io.Copy(w, bytes.NewReader(content))
	j.must(err, w.(interface{ Flush() error }).Flush())
	// The client asks to be closed again until the name node has heard of the last block.
	eventually(j.t, "the file to close", func() bool {
		if err = w.Close(); errors.Is(err, hdfs.ErrReplicating) {
			j.earlyCloses++
			return false
		}
		return true
	})
	j.must(err)
}

func (j *hdfsJob) read(name string, content []byte) {
	r, err := fsclient.Open(j.meter, hdfsStore, name, j.client.Open)
	j.must(err)
	info, err := r.(fs.File).Stat()
	j.must(err)
	footer := make([]byte, 8)
	_, readErr := r.(io.ReaderAt).ReadAt(footer, info.Size()-8)
	_, seekErr := r.(io.Seeker).Seek(0, io.SeekStart)
	dir := j.t.TempDir()
	local, err := fsclient.Create(j.meter, "", filepath.Join(dir, "copy"), os.Create)
	j.must(readErr, seekErr, err)
	_, err = io.Copy(local, r)
	j.must(err, r.Close(), local.Close())
	if copied, _ := os.ReadFile(filepath.Join(dir, "copy")); !bytes.Equal(copied, content) || !bytes.HasSuffix(content, footer) {
		j.t.Errorf("%s came back different", name)
	}
	j.want["read,"+hdfsStore+path.Dir(name)] += info.Size() + 8
	j.want["write,file://"+dir] += info.Size()
}

func (j *hdfsJob) deliver(s *server) {
	j.must(j.meter.Close())
	s.AwaitDelivery()
	s.AwaitFeeds()
}

func (j *hdfsJob) sums(s *server, name, by string, where ...string) map[string]int64 {
	params := []string{"name=" + name, "by=" + by, "where=app=" + j.app}
	for _, w := range where {
		params = append(params, "where="+w)
	}
	sums := map[string]int64{}
	for _, row := range s.Ask("/v1/sum", params...).Rows {
		values := strings.Split(by, ",")
		for i, tag := range values {
			values[i] = row.Tags[tag]
		}
		sums[strings.Join(values, ",")] = row.Value
	}
	return sums
}

func (j *hdfsJob) expect(s *server, want map[string]int64, name, by string, where ...string) {
	j.t.Helper()
	if got := j.sums(s, name, by, where...); !maps.Equal(got, want) {
		j.t.Errorf("%s by %s:\n got %v\nwant %v", name, by, got, want)
	}
}
