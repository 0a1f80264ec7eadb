package reducer

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/wire"
)

// limited is a limit, and a batch that has n of what it counts.
type limited struct {
	most    int
	message string
	batch   func(n int) string
}

// repeated lists n points, with their numbers in place of #.
func repeated(before, point string) func(n int) string {
	return func(n int) string {
		points := make([]string, n)
		for i := range points {
			points[i] = strings.ReplaceAll(point, "#", fmt.Sprint(i))
		}
		return `{"id":"1",` + before + ":[" + strings.Join(points, ",") + "]}"
	}
}

func cardinalityLimits() []limited {
	var longTags []string
	for i := range 15 {
		longTags = append(longTags, fmt.Sprintf(`"%x":%q`, i, strings.Repeat("v", 4000)))
	}
	const tagBytes = 15*4001 + len("n") + len("0000")
	return []limited{
		{wire.MaxApps, "10000 different apps", repeated(`"counters"`, `{"name":"n","value":1,"tags":{"app":"#"}}`)},
		{wire.MaxMetricNames, "10000 different metric names", repeated(`"gauges"`, `{"name":"#","value":1}`)},
		{wire.MaxTagKeys, "10000 different tag keys", repeated(`"counters"`, `{"name":"n","value":1,"tags":{"#":"v"}}`)},
		{wire.MaxSetNames, "1000 different set names", repeated(`"sets"`, `{"name":"#","members":[1]}`)},
		{wire.MaxSetTagBytes / tagBytes, "67108864 bytes of tags on its sets",
			repeated(`"tags":{`+strings.Join(longTags, ",")+`},"sets"`, `{"name":"s","tags":{"n":"#"},"members":[1]}`)},
	}
}

// postCapped fails the test if the batch takes far more memory or time than it should.
func postCapped(t *testing.T, r *Reducer, body string) answer {
	t.Helper()
	const memoryCap, timeCap = 256 << 20, 2 * time.Minute
	ctx, cancel := context.WithTimeout(t.Context(), timeCap)
	defer cancel()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	a := serve(r, httptest.NewRequestWithContext(ctx, http.MethodPost, wire.BatchesPath, strings.NewReader(body)))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > memoryCap || ctx.Err() != nil {
		t.Errorf("allocated %d bytes; %v", allocated, ctx.Err())
	}
	return a
}

func TestABatchMayNameOnlySoMuch(t *testing.T) {
	for _, limit := range cardinalityLimits() {
		r, _ := stepped(t, "")
		for _, n := range []int{limit.most + 1, 10 * limit.most} {
			postCapped(t, r, limit.batch(n)).expect(t, 413, "past the limit of "+limit.message)
		}
		if r.live.dirty || r.journal.End() != r.committed.journal {
			t.Errorf("%s: a refused batch left a trace", limit.message)
		}
		if a := postCapped(t, r, limit.batch(limit.most)).expect(t, 200, ""); a.Accepted != limit.most || a.Duplicate {
			t.Errorf("%s: %+v", limit.message, a)
		}
	}
}

func TestRepeatsDoNotCountAgainstTheLimits(t *testing.T) {
	r, _ := stepped(t, "")
	var b wire.Batch
	for i := range 2 * wire.MaxMetricNames {
		own := tags{"app": fmt.Sprint(i % wire.MaxApps), "n": fmt.Sprint(i)}
		b.Gauges = append(b.Gauges, wire.Gauge{Name: fmt.Sprint(i % wire.MaxMetricNames), Tags: own})
		b.Sets = append(b.Sets, wire.Set{Name: fmt.Sprint("s", i%wire.MaxSetNames), Tags: own})
	}
	send(r, b).expect(t, 200, "")
}

func TestWhatWasAcknowledgedBeforeTheLimitsCountsOnce(t *testing.T) {
	body := cardinalityLimits()[0].batch(wire.MaxApps + 1)
	for name, arrive := range map[string]func(r *Reducer, record []byte) *Reducer{
		"in the journal": func(r *Reducer, record []byte) *Reducer {
			must(0, r.journal.Sync(must(r.journal.Append(record))))
			return must(open(r.opts))
		},
		"held by a peer": func(r *Reducer, record []byte) *Reducer {
			must(r.handOff(t.Context(), r.id, record))
			return r
		},
	} {
		r, out := stepped(t, "")
		now := time.Now().UnixMilli()
		e := envelope{home: r.id, timeMS: now, receivedMS: now}
		r = arrive(r, append(e.appendEnvelope(nil), body...))
		retry := post(r, body).expect(t, 200, "")
		must(0, flush(r))
		if !retry.Duplicate || retry.Accepted != wire.MaxApps+1 || sum(out) != wire.MaxApps+1 {
			t.Errorf("%s: counted %d, and a retry got %+v", name, sum(out), retry)
		}
	}
}
