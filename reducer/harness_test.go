package reducer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// memorySink keeps each event once, and fails the test if an id returns with
// other contents.
type memorySink struct {
	t  testing.TB
	mu sync.Mutex
	// before runs ahead of each Write. It gives the error, and how many records
	// land in spite of one.
	before func(records int) (landed int, err error)
	byID   map[string]string
	lines  []string
}

func newSink(t testing.TB) *memorySink { return &memorySink{t: t, byID: map[string]string{}} }

func (s *memorySink) setBefore(f func(int) (int, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = f
}

func (s *memorySink) Write(_ context.Context, records []sink.Record) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.before != nil {
		var landed int
		if landed, err = s.before(len(records)); err != nil {
			records = records[:landed]
		}
	}
	for _, r := range records {
		isSet := bytes.HasPrefix(r.Value, fmt.Appendf(nil, `{"v":1,"id":"%s","kind":"set"`, r.Key))
		if len(r.Value) > wire.MaxEventBytes || isSet != (r.Topic == sink.Sets) {
			s.t.Errorf("%d bytes in topic %s: %.200s", len(r.Value), r.Topic, r.Value)
		}
		if old, seen := s.byID[string(r.Key)]; !seen {
			s.byID[string(r.Key)], s.lines = string(r.Value), append(s.lines, string(r.Value))
		} else if old != string(r.Value) {
			s.t.Errorf("id %s came as\n%s\nand as\n%s", r.Key, old, r.Value)
		}
	}
	return err
}

// events also checks that each run is numbered from 0 without a gap.
func (s *memorySink) events() (events []wire.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[string]uint64{}
	for _, line := range s.lines {
		e := must(wire.ParseEvent([]byte(line)))
		run, n, _ := wire.SplitEventID(e.ID)
		if n != next[run] || s.byID[e.ID] != line {
			s.t.Errorf("event %s follows %d of its run", e.ID, next[run])
		}
		next[run], events = n+1, append(events, e)
	}
	return events
}

// text lists the counters, one a line, as "name key=value,... value".
func (s *memorySink) text() string {
	var out strings.Builder
	for _, e := range s.events() {
		fmt.Fprintln(&out, e.Name, strings.Trim(strings.NewReplacer(`":"`, "=", `"`, "").Replace(string(must(json.Marshal(e.Tags)))), "{}"), e.Value)
	}
	return out.String()
}

func options(disk *vfstest.FS, out Sink, yaml string) Options {
	return Options{Dir: "data", Sinks: map[string]Sink{"test": out}, Rules: must(ParseRules("test", []byte(yaml))), fs: disk}
}

// stepped opens a reducer that cuts and delivers only in flush.
func stepped(t testing.TB, yaml string) (*Reducer, *memorySink) {
	out := newSink(t)
	return must(open(options(vfstest.New(), out, yaml))), out
}

func flush(r *Reducer) error {
	if err := r.cut(); err != nil {
		return err
	}
	var blocks blockReader
	for _, c := range r.cursors {
		for c.pos < r.committed.outbox {
			if err := r.deliver(context.Background(), c, r.committed.outbox, &blocks); err != nil {
				return err
			}
		}
	}
	return nil
}

type answer struct {
	wire.Reply
	wire.ErrorReply
	status int
	header http.Header
}

func serve(r *Reducer, req *http.Request) answer {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	a := answer{status: w.Code, header: w.Header()}
	must(0, json.Unmarshal(w.Body.Bytes(), &a))
	return a
}

func post[T string | []byte](r *Reducer, body T, headers ...string) answer {
	req := httptest.NewRequest(http.MethodPost, wire.BatchesPath, bytes.NewReader([]byte(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return serve(r, req)
}

// send picks an encoding by the batch's id, so that a retry has the same bytes.
func send(r *Reducer, b wire.Batch) answer {
	if len(b.ID) > 0 && b.ID[len(b.ID)-1]%2 == 0 {
		return post(r, must(json.Marshal(b)))
	}
	return post(r, b.AppendProto(nil), "Content-Type", wire.ContentTypeProto)
}

func (a answer) expect(t testing.TB, status int, message string) answer {
	t.Helper()
	if a.status != status || !strings.Contains(a.Error, message) {
		t.Fatalf("got %d %q, want %d %q", a.status, a.Error, status, message)
	}
	if (status == 429 || status == 503) != (a.header.Get("Retry-After") != "") || a.header.Get(wire.HomeHeader) == "" {
		t.Fatalf("status %d with headers %v", status, a.header)
	}
	return a
}
