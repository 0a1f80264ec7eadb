package fsclient

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

var tree = fstest.MapFS{
	"top.csv":              {Data: []byte("1")},
	"trips/day=1/part-0":   {Data: []byte("0123456789")},
	"trips/day=1/part-1":   {Data: bytes.Repeat([]byte("x"), 100)},
	"trips/day=2/part-0":   {Data: bytes.Repeat([]byte("y"), 1000)},
	"trips/day=2/_SUCCESS": {},
}

type onlyOpen struct{ fs.FS }

// treeKinds returns tree as file systems with different methods.
func treeKinds(t *testing.T) map[string]fs.FS {
	dir := t.TempDir()
	noError(t, os.CopyFS(dir, tree))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	noError(t, errors.Join(w.AddFS(tree), w.Close()))
	zipped, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	noError(t, err)
	return map[string]fs.FS{"map": tree, "local": os.DirFS(dir), "zip": zipped, "only Open": onlyOpen{tree}}
}

func TestFSConforms(t *testing.T) {
	m, _ := newRig(t)
	kinds := treeKinds(t)
	linked := t.TempDir()
	noError(t, errors.Join(os.CopyFS(linked, tree), os.Symlink("top.csv", filepath.Join(linked, "link"))))
	kinds["with a link"] = os.DirFS(linked)
	for kind, inner := range kinds {
		metered := m.FS(inner, "hdfs://nn1/wh")
		if err := fstest.TestFS(metered, "top.csv", "trips/day=2/part-0"); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
		_, want := inner.(fs.ReadLinkFS)
		if _, got := metered.(fs.ReadLinkFS); got != want {
			t.Errorf("%s: has ReadLink is %v", kind, got)
		}
	}
}

func TestEveryWayThroughAnFSCountsOnce(t *testing.T) {
	for kind, inner := range treeKinds(t) {
		t.Run(kind, func(t *testing.T) {
			m, got := newRig(t)
			fsys := m.FS(m.FS(inner, "hdfs://nn1/wh/"), "hdfs://twice")
			_, err := fs.ReadFile(fsys, "top.csv")
			noError(t, err)
			sub, err := fs.Sub(fsys, "trips")
			noError(t, err)
			noError(t, os.CopyFS(t.TempDir(), sub))
			_, err = fs.ReadFile(sub, "day=1/part-0")
			noError(t, err)
			got.expect(map[string]int64{"hdfs://nn1/wh": 1, "hdfs://nn1/wh/trips/day=1": 120, "hdfs://nn1/wh/trips/day=2": 1000},
				"fs.bytes", "path", "op", "read")
			got.expect(nil, "fs.errors", "call")
		})
	}
}

func TestAFileServerServesARange(t *testing.T) {
	m, got := newRig(t)
	req, reply := httptest.NewRequest(http.MethodGet, "/trips/day=1/part-0", nil), httptest.NewRecorder()
	req.Header.Set("Range", "bytes=2-4")
	reply.Header().Set("Content-Type", "text/plain") // or it would read the file to guess
	http.FileServerFS(m.FS(treeKinds(t)["local"], "/srv")).ServeHTTP(reply, req)
	if reply.Body.String() != "234" {
		t.Errorf("%d %q", reply.Code, reply.Body)
	}
	got.expect(map[string]int64{"file:///srv/trips/day=1": 3}, "fs.bytes", "path")
}

func TestFSCallsAndErrors(t *testing.T) {
	m, got := newRig(t)
	inner := treeKinds(t)["local"]
	for _, do := range []func(fs.FS) (any, error){
		func(f fs.FS) (any, error) { return f.Open("missing") },
		func(f fs.FS) (any, error) { return f.Open("../invalid") },
		func(f fs.FS) (any, error) { return fs.ReadFile(f, "missing") },
		func(f fs.FS) (any, error) { return fs.Stat(f, "missing") },
		func(f fs.FS) (any, error) { return fs.ReadLink(f, "top.csv") },
		func(f fs.FS) (any, error) { return fs.ReadDir(f, "top.csv") },
		func(f fs.FS) (any, error) { return fs.Glob(f, "trips/*") },
		func(f fs.FS) (any, error) { return fs.Sub(f, "/invalid") },
	} {
		if want, have := fmt.Sprint(do(inner)), fmt.Sprint(do(m.FS(inner, "/srv"))); have != want {
			t.Errorf("%s became %s", want, have)
		}
	}
	calls := map[string]int64{"open": 2, "read": 1, "stat": 2, "list": 2}
	got.expect(calls, "fs.calls", "call", "scheme", "file")
	got.expect(calls, "fs.latency_seconds", "call")
	got.expect(map[string]int64{"open": 2, "read": 1, "stat": 2, "list": 1}, "fs.errors", "call")
}

func TestPastTheLimitOnPathsNoByteIsLost(t *testing.T) {
	const limit = 20
	_, got := newRig(t)
	m := newMeter(got.reporter, limit)
	var wg sync.WaitGroup
	var mu sync.Mutex
	model, stores := map[string]int64{}, map[string]int64{}
	for seed := range uint64(4) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 500 {
				store := fmt.Sprint("hdfs://nn", random.IntN(2))
				dir := fmt.Sprint(store, "/", random.IntN(200))
				n, _ := io.Copy(io.Discard, m.Reader(io.NopCloser(bytes.NewReader(make([]byte, 1+random.IntN(99)))), dir+"/f"))
				mu.Lock()
				model[dir] += n
				stores[store] += n
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	paths := got.by("fs.bytes", "path")
	for path, n := range paths {
		if stores[path[:len("hdfs://nn0")]] -= n; !strings.HasSuffix(path, "/(other)") && n != model[path] {
			t.Errorf("%s has %d bytes, not %d", path, n, model[path])
		}
	}
	if len(paths) != limit+2 || stores["hdfs://nn0"] != 0 || stores["hdfs://nn1"] != 0 || got.sum("hicam.client.folded") == 0 {
		t.Errorf("missing %v from %v", stores, paths)
	}
}

func TestStoresAreBoundedToo(t *testing.T) {
	_, got := newRig(t)
	m := newMeter(got.reporter, 1)
	for i := range 1 + maxStores + 7 {
		m.fileBytes(fmt.Sprint("s3a://", i), "f", callRead).Add(1)
	}
	if paths := got.by("fs.bytes", "path"); len(paths) != maxStores+2 || paths["(other)"] != 7 {
		t.Errorf("%d paths, and %d bytes in (other)", len(paths), paths["(other)"])
	}
}
