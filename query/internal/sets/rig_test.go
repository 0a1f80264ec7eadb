package sets

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

type tags = map[string]string

// tiny makes a few thousand members meet every limit.
var tiny = limits{held: 24 << 10, file: 3 << 10, quick: 6 << 10, leftover: 4 << 10, long: 2000}

// A rig is a store on a disk in memory, with a clock that the test sets and upkeep that it calls.
type rig struct {
	*Store
	t      testing.TB
	ids    bitmapagg.IDType
	disk   *vfstest.FS
	clock  atomic.Pointer[time.Time]
	config atomic.Pointer[config.Config]
}

func newRig(t testing.TB, ids bitmapagg.IDType, now string) *rig {
	r := &rig{t: t, ids: ids, disk: vfstest.New()}
	r.setClock(instant(now))
	r.configure("")
	r.reopen(r.disk)
	return r
}

func instant(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) now() time.Time       { return *r.clock.Load() }
func (r *rig) setClock(t time.Time) { r.clock.Store(&t) }

func (r *rig) configure(yaml string) {
	c, err := config.Parse("test", []byte(yaml))
	r.must(err)
	r.config.Store(c)
}

func (r *rig) options(dir string) Options {
	return Options{Dir: dir, MemoryBytes: 8 << 20, Config: r.config.Load, Now: r.now, Logger: slog.New(slog.DiscardHandler)}
}

func (r *rig) reopen(disk *vfstest.FS) {
	r.t.Helper()
	r.disk = disk
	r.openOn(disk, "/sets")
}

func (r *rig) openOn(fsys vfs.FS, dir string) {
	r.t.Helper()
	var err error
	r.Store, err = open(r.options(dir), fsys, tiny)
	r.must(err)
	r.packs.budget = 16 << 10
}

// settle does all the merges that are due.
func (s *Store) settle() error {
	for {
		m, unpin := s.startJob(nil)
		if m == nil {
			return nil
		}
		if err := s.doJob(context.Background(), m, unpin); err != nil {
			return err
		}
	}
}

// member is valid for every id type.
func member(n int) string {
	digits := strconv.Itoa(n)
	return "00000000000000000000000000000000"[len(digits):] + digits
}

func span(from, to int) (members []int) {
	for n := from; n < to; n++ {
		members = append(members, n)
	}
	return members
}

func (r *rig) partial(members []int) []byte {
	s := bitmapagg.New(r.ids)
	for _, n := range members {
		if err := s.Add(member(n)); err != nil {
			r.t.Fatal(err)
		}
	}
	var b bytes.Buffer
	_, err := s.WriteTo(&b)
	r.must(err)
	return b.Bytes()
}

func (r *rig) event(at time.Time, tags tags, members []int) wire.Event {
	return wire.Event{
		Kind: wire.KindSet, Name: "users", Tags: tags, IDs: r.ids.String(), Partial: r.partial(members),
		WindowStart: at.Truncate(time.Minute).UnixMilli(), WindowMS: time.Minute.Milliseconds(),
	}
}

// parts returns the events of an import, one for each list of members.
func (r *rig) parts(day string, revision int64, replace bool, tags tags, members ...[]int) (events []wire.Event) {
	for i, part := range members {
		e := r.event(instant(day+"T00:00:00Z"), tags, part)
		e.Import = &wire.Import{Day: day, Revision: revision, Replace: replace, Part: i, Last: i == len(members)-1}
		events = append(events, e)
	}
	return events
}

func (r *rig) commit(events ...wire.Event) {
	r.t.Helper()
	r.must(r.Commit(r.t.Context(), events, nil))
}

// over selects the days from first to last, inclusive.
func (r *rig) over(first, last string) Selection {
	from, _ := parseDay(first)
	to, _ := parseDay(last)
	zone := r.config.Load().Location()
	return Selection{Name: "users", From: from.start(zone), To: (to + 1).start(zone)}
}

func (r *rig) count(sel Selection) uint64 {
	r.t.Helper()
	answer, err := r.Count(r.t.Context(), Question{Selection: sel})
	r.must(err)
	return answer.Rows[0].Count
}

func (r *rig) all() []Metric {
	list, _ := r.Metrics(func(string, bitmapagg.IDType) bool { return true })
	return list
}

func (r *rig) wantCount(sel Selection, want uint64) {
	r.t.Helper()
	if got := r.count(sel); got != want {
		r.t.Errorf("from %v to %v: got %d, want %d", sel.From, sel.To, got, want)
	}
}

// A topic keeps distinct events as a consumer is told to.
type topic struct {
	t       testing.TB
	mu      sync.Mutex
	latest  map[string]wire.Event // by the record's key
	written int
}

func newTopic(t testing.TB) *topic { return &topic{t: t, latest: map[string]wire.Event{}} }

func (p *topic) write(_ context.Context, records []sink.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, record := range records {
		e, err := wire.ParseEvent(record.Value)
		if err != nil || record.Topic != sink.Distinct || e.Revision <= p.latest[string(record.Key)].Revision {
			p.t.Errorf("%s in %s does not outrank %+v: %v", record.Value, record.Topic, p.latest[string(record.Key)], err)
		}
		p.latest[string(record.Key)] = e
		p.written++
	}
	return nil
}

func (p *topic) value(key string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e, ok := p.latest[key]; ok {
		return e.Value
	}
	return -1
}
