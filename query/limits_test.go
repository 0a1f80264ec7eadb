package query

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

var scale = flag.Int("scale", 1, "multiplies the number of names and series in the tests of limits")

const (
	leastMemory = 384 << 20
	// heapCap is the part of leastMemory that DuckDB leaves.
	heapCap = leastMemory / 8 * 5
	timeCap = 5 * time.Minute
)

// A capped service has the least memory that one may have, and fails its test if it takes more.
type capped struct {
	*Service
	t      *testing.T
	ctx    context.Context
	dir    string
	server *httptest.Server
}

func newCapped(t *testing.T) *capped {
	ctx, cancel := context.WithTimeout(t.Context(), timeCap*time.Duration(*scale))
	c := &capped{t: t, ctx: ctx, dir: t.TempDir()}
	runtime.GC()
	var peak uint64
	var watcher sync.WaitGroup
	watcher.Go(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for ctx.Err() == nil {
			metrics.Read(live)
			peak = max(peak, live[0].Value.Uint64())
			time.Sleep(5 * time.Millisecond)
		}
	})
	c.open()
	t.Cleanup(func() {
		c.close()
		cancel()
		watcher.Wait()
		t.Logf("the heap's peak was %d MiB", peak>>20)
		if peak > heapCap {
			t.Errorf("that is over the cap of %d MiB", heapCap>>20)
		}
	})
	return c
}

func (c *capped) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *capped) open() {
	cfg, err := ParseConfig("test", []byte("query: {timeout: 5m}"))
	c.must(err)
	c.Service, err = Open(Options{Dir: c.dir, MemoryBytes: leastMemory, Config: cfg, Logger: slog.New(slog.DiscardHandler)})
	c.must(err)
	router := chi.NewRouter()
	c.Mount(router, router)
	c.server = httptest.NewServer(router)
}

func (c *capped) close() {
	c.server.CloseClientConnections()
	c.server.Close()
	c.must(c.Close())
}

func (c *capped) restart() {
	c.close()
	c.open()
}

// commit stores n events, in commits of about the most that a feed makes.
func (c *capped) commit(n int, event func(i int) wire.Event) {
	c.t.Helper()
	window := time.Now().Add(-2 * time.Minute).Truncate(time.Minute).UnixMilli()
	var events []wire.Event
	var size int
	for i := range n {
		e := event(i)
		e.WindowStart, e.WindowMS = window, time.Minute.Milliseconds()
		events = append(events, e)
		size += 150 + len(e.Name) + len(e.Partial)
		for key, value := range e.Tags {
			size += len(key) + len(value)
		}
		if size < 16<<20 && i < n-1 {
			continue
		}
		if e.Kind == wire.KindSet {
			c.must(c.sets.Commit(c.ctx, events, c.sets.Checkpoint()))
		} else {
			c.must(c.store.Commit(c.ctx, events, c.store.Checkpoint()))
		}
		events, size = nil, 0
	}
}

func counter(name string, value int, tags map[string]string) wire.Event {
	return wire.Event{Kind: wire.KindCounter, Name: name, Value: int64(value), Tags: tags}
}

func (c *capped) set(name string, tags map[string]string, members ...int) wire.Event {
	set := bitmapagg.New(bitmapagg.Hash64)
	for _, member := range members {
		c.must(set.Add(fmt.Sprint(member)))
	}
	var partial bytes.Buffer
	_, err := set.WriteTo(&partial)
	c.must(err)
	return wire.Event{Kind: wire.KindSet, Name: name, Tags: tags, IDs: "hash64", Partial: partial.Bytes()}
}

// get asks again for as long as the server is busy.
func (c *capped) get(target string) (status int, body []byte) {
	c.t.Helper()
	for {
		req, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.server.URL+target, nil)
		c.must(err)
		res, err := c.server.Client().Do(req)
		c.must(err)
		body, err = io.ReadAll(res.Body)
		c.must(err)
		c.must(res.Body.Close())
		if res.Header.Get("Retry-After") == "" {
			return res.StatusCode, body
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *capped) expect(target string, wantStatus int, want string) {
	c.t.Helper()
	began := time.Now()
	status, body := c.get(target)
	c.t.Logf("%v for %.100s", time.Since(began).Round(time.Millisecond), target)
	if status != wantStatus || !bytes.Contains(body, []byte(want)) {
		c.t.Errorf("%s: got %d %.600s, want %d with %s", target, status, body, wantStatus, want)
	}
}

func promQL(query string) string { return "/api/v1/query?query=" + url.QueryEscape(query) }

// stall asks on a connection of its own, and reads no more than the status.
func (c *capped) stall(target string) (status string, err error) {
	conn, err := net.Dial("tcp", c.server.Listener.Addr().String())
	if err != nil {
		return "", err
	}
	c.t.Cleanup(func() { _ = conn.Close() })
	deadline, _ := c.ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	_ = conn.(*net.TCPConn).SetReadBuffer(64 << 10)
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", target); err != nil {
		return "", err
	}
	return bufio.NewReader(conn).ReadString('\n')
}

// noise is text that does not compress.
func noise(seed, length int) string {
	text, state := make([]byte, length), uint64(seed)
	for i := range text {
		state = state*6364136223846793005 + 1442695040888963407
		text[i] = 'A' + byte(state>>33%26)
	}
	return string(text)
}

func TestReadersThatNeverReadStayWithinMemoryAndLockNobodyOut(t *testing.T) {
	const rows = 3000 // of 4 KB each
	for _, readers := range []int{6, 64} {
		t.Run(fmt.Sprint(readers), func(t *testing.T) {
			c := newCapped(t)
			c.commit(rows, func(i int) wire.Event { return counter("wide", 1, map[string]string{"path": noise(i, 4000)}) })
			targets := []string{"/v1/sum?name=wide&by=path", "/v1/sum?name=wide&by=path&format=csv", promQL("increase(wide[1h])")}
			var stalling sync.WaitGroup
			for i := range readers {
				stalling.Go(func() {
					status, err := c.stall(targets[i%len(targets)])
					if err != nil || !strings.Contains(status, " 200 ") && !strings.Contains(status, " 429 ") && !strings.Contains(status, " 503 ") {
						t.Errorf("%q, %v", status, err)
					}
				})
			}
			stalling.Wait()
			runtime.GC()
			c.expect("/v1/sum?name=wide", 200, `"total":3000`)
			var answer struct{ Rows []struct{} }
			_, body := c.get(targets[0])
			if err := json.Unmarshal(body, &answer); err != nil || len(answer.Rows) != rows {
				t.Errorf("beside the stalled readers, one that reads got %d rows: %v", len(answer.Rows), err)
			}
		})
	}
}

func TestTheLargestUsualAnswerFitsTheLeastMemory(t *testing.T) {
	c := newCapped(t)
	c.commit(100_000, func(i int) wire.Event {
		return counter("fs.bytes", 1, map[string]string{"path": fmt.Sprintf("hdfs://nn1/warehouse/trips/part=%06d", i)})
	})
	c.expect("/v1/sum?name=fs.bytes&by=path", 200, "part=099999")
	c.expect(promQL(`count(increase(fs_bytes{path=~".*[0-4]"}[1h]))`), 200, `"50000"`)
}

// A few stored bytes can stand for gigabytes of labels or of JSON.
func TestAQuestionThatWouldOutgrowMemoryIsRefused(t *testing.T) {
	c := newCapped(t)
	long := noise(0, 4000)
	c.commit(30_000, func(i int) wire.Event { return counter("x", 1, map[string]string{"app": fmt.Sprint(i), "path": long}) })
	for _, target := range []string{
		"/v1/sum?name=x&by=app,path",
		promQL("count(increase(x[1h]))"),
		promQL(`count(label_replace(sum by (app) (increase(x[1h])), "a", "` + long + `", "", ""))`),
		"/api/v1/series?match[]=x",
	} {
		c.expect(target, 422, "--query-memory")
	}
	c.expect("/v1/sum?name=x&by=path", 200, `"total":30000`)
}

func TestStalledDownloadsLockNobodyOut(t *testing.T) {
	c := newCapped(t)
	c.commit(3000, func(i int) wire.Event { return counter("wide", 1, map[string]string{"path": noise(i, 4000)}) })
	for range 3 {
		status, err := c.stall("/v1/export")
		if err != nil || !strings.Contains(status, " 200 ") {
			t.Fatalf("%q, %v", status, err)
		}
	}
	c.expect("/v1/backup", 200, "_manifest.json")
}

func TestManyMetricNames(t *testing.T) {
	for _, names := range []int{10_000, 100_000 * *scale} {
		t.Run(fmt.Sprint(names), func(t *testing.T) {
			c := newCapped(t)
			tags := map[string]string{"app": "ids in names"}
			c.commit(1, func(int) wire.Event { return counter("usual.bytes", 7, tags) })
			for range 2 { // the second time, memory has forgotten most of the names
				c.commit(names, func(i int) wire.Event { return counter(fmt.Sprint("job.", i), i, tags) })
			}
			c.restart()
			c.expect("/v1/sum?name=usual.bytes", 200, `"total":7`)
			c.expect(fmt.Sprint("/v1/sum?by=app&name=job.", names-1), 200, fmt.Sprint(`"total":`, 2*(names-1)))
			c.expect("/v1/sum?name=job_77", 404, `the counter \"job.77\"`)
			c.expect(promQL("increase(job_77[1h])"), 200, `"154"`)
			c.expect(promQL(`sum(increase({__name__=~"job_7[78]"}[1h]))`), 200, `"310"`)
			c.expect("/v1/metrics", 200, `"name":"usual.bytes"`)
			c.expect(fmt.Sprint("/v1/metrics?prefix=job.", names-1), 200, fmt.Sprint(`"name":"job.`, names-1))
			if names > 20_000 {
				c.expect("/v1/metrics", 200, `"truncated":true`)
				c.expect("/api/v1/label/__name__/values", 200, "only the oldest are listed")
				c.expect(promQL(`count({__name__=~"job.*"})`), 422, "more than 20000 metrics")
			}
			c.expect("/v1/export", 200, "_manifest.json")
			c.expectFewAllocations(promQL("increase(usual_bytes[1h])"), `"7"`)
		})
	}
}

// expectFewAllocations shows that a question does nothing for each name.
func (c *capped) expectFewAllocations(target, want string) {
	c.t.Helper()
	if n := testing.AllocsPerRun(2, func() { c.expect(target, 200, want) }); n > 5000 {
		c.t.Errorf("%s takes %v allocations", target, n)
	}
}

func TestManySetNames(t *testing.T) {
	for _, names := range []int{500, 5000 * *scale} {
		t.Run(fmt.Sprint(names), func(t *testing.T) {
			c := newCapped(t)
			for round := range 2 {
				c.commit(names, func(i int) wire.Event { return c.set(fmt.Sprint("users.", i), nil, round, round+1) })
			}
			c.restart()
			c.expect(fmt.Sprint("/v1/distinct?from=-1d&name=users.", names-1), 200, `"value":3`)
			c.expectFewAllocations(promQL("count_over_time(users_77[2d])"), `"3"`)
			c.expect("/api/v1/label/__name__/values", 200, "users_77:month")
		})
	}
}

func TestSetSeriesWithLongTags(t *testing.T) {
	for _, series := range []int{150, 1500 * *scale} {
		t.Run(fmt.Sprint(series), func(t *testing.T) {
			c := newCapped(t)
			long := noise(0, 4000)
			for round := range 2 {
				c.commit(series, func(i int) wire.Event {
					tags := map[string]string{"odd": fmt.Sprint(i%2 == 1), "series": fmt.Sprint(i)}
					for k := range 15 {
						tags[fmt.Sprint("k", k)] = long
					}
					return c.set("users", tags, i, i+round*series)
				})
			}
			c.restart()
			c.expect("/v1/distinct?name=users&from=-1d", 200, fmt.Sprint(`"value":`, 2*series))
			c.expect("/v1/distinct?name=users&from=-1d&where=odd=true", 200, fmt.Sprint(`"value":`, series))
			c.expect("/v1/distinct?name=users&from=-1d&where=series=77&by=k3", 200, long+`"},"value":2`)
		})
	}
}
