package reducer

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// site is running reducers that share a sink and a progress topic, on synctest's clock.
type site struct {
	t   *testing.T
	out *memorySink
	// unreachable cuts the reducers off from each other, and unreadable from the topic's records.
	unreachable, unreadable atomic.Bool

	mu      sync.Mutex
	records [][]byte
	running map[string]*Reducer // by address
}

func onSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) { test(t, &site{t: t, out: newSink(t), running: map[string]*Reducer{}}) })
}

func (s *site) Write(_ context.Context, records []sink.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range records {
		s.records = append(s.records, r.Value)
	}
	return nil
}

type siteReader struct {
	*site
	next int
}

func (r *siteReader) Read(ctx context.Context) ([][]byte, time.Time, error) {
	for r.unreadable.Load() {
		if time.Sleep(100 * time.Millisecond); ctx.Err() != nil {
			return nil, time.Time{}, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	values := slices.Clone(r.records[r.next:])
	r.next = len(r.records)
	return values, time.Now(), nil
}

func (s *site) RoundTrip(req *http.Request) (*http.Response, error) {
	s.mu.Lock()
	r := s.running[req.URL.Host]
	s.mu.Unlock()
	if r == nil || s.unreachable.Load() {
		return nil, errors.New("connection refused")
	}
	recorder := httptest.NewRecorder()
	r.serveHeld(recorder, req)
	return recorder.Result(), nil
}

func (s *site) start(disk *vfstest.FS, address string) (*Reducer, error) {
	time.Sleep(time.Millisecond) // so that runs have an order
	opts := options(disk, s.out, "")
	opts.Address, opts.PeerClient = address, &http.Client{Transport: s}
	opts.Progress, opts.ProgressReader = map[string]Sink{"test": s}, &siteReader{site: s}
	r, err := Open(opts)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[address] = r
	s.t.Cleanup(func() { s.kill(r) })
	return r, nil
}

func (s *site) kill(r *Reducer) {
	r.stop()
	r.loops.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, r.opts.Address)
}

// startWithJournal returns a reducer that has acknowledged 1 and not flushed it, and a copy of its disk.
func (s *site) startWithJournal() (r *Reducer, copied *vfstest.FS) {
	disk := vfstest.New()
	r = must(s.start(disk, "original"))
	send(r, worth("a", 1)).expect(s.t, 200, "")
	return r, disk.Reboot(nil)
}

func (s *site) expectRefused(disk *vfstest.FS, message string) {
	s.t.Helper()
	if _, err := s.start(disk, "copy"); err == nil || !strings.Contains(err.Error(), message) {
		s.t.Fatalf("got %v, want a refusal with %q", err, message)
	}
}

// expect waits for all to settle. It returns the last status in the topic.
func (s *site) expect(sum int64, gap bool) (last wire.Progress) {
	s.t.Helper()
	time.Sleep(time.Minute)
	for _, e := range s.out.events() {
		sum -= e.Value
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var losses []wire.Loss
	for _, value := range s.records {
		p := must(wire.ParseProgress(value))
		losses = append(losses, p.Losses...)
		if p.Status != nil {
			last = p
		}
	}
	first := s.out.events()[0].WindowStart
	named := slices.ContainsFunc(losses, func(l wire.Loss) bool { return l.From == first && l.To > first && strings.Contains(l.Detail, "twice") })
	if sum != 0 || named != gap || !gap && len(losses) > 0 {
		s.t.Fatalf("the sum is off by %d, and the gaps are %v", -sum, losses)
	}
	return last
}

func TestACopyOfALiveOrOvertakenDirectoryDoesNotStart(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		original, copied := s.startWithJournal()
		s.expectRefused(copied, "already running at original")
		s.expect(1, false)
		s.kill(original)
		s.expectRefused(copied, "is an old copy")
		s.expect(1, false)
	})
}

func TestAKilledReducerStartsAtOnceAnywhere(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		r, _ := s.startWithJournal()
		for i, address := range []string{"original", "moved", "moved", "original"} {
			s.kill(r)
			s.mu.Lock()
			late := s.records[len(s.records)-1]
			s.mu.Unlock()
			disk, before := r.opts.fs.(*vfstest.FS).Reboot(nil), time.Now()
			if i == 2 { // damage must not make it a stranger to its own runs
				for _, name := range must(disk.List("data/runs")) {
					must(0, disk.Remove("data/runs/"+name))
				}
			}
			r = must(s.start(disk, address))
			if waited := time.Since(before); waited > time.Millisecond {
				t.Fatalf("the start waited for %v", waited)
			}
			must(0, s.Write(t.Context(), []sink.Record{{Value: late}})) // as a slow broker may
			time.Sleep(10 * time.Second)
			send(r, worth(address+string(rune('0'+i)), 10)).expect(t, 200, "")
			time.Sleep(10 * time.Second)
		}
		s.expect(41, false)
	})
}

func TestACopyThatIsFoundLaterStepsBackAndNamesAGap(t *testing.T) {
	listing := func(r *Reducer) discovery.Reducer { return discovery.Reducer{ID: r.id, Address: r.opts.Address} }
	for name, meet := range map[string]func(s *site, original, clone *Reducer){
		"by the topic":          func(s *site, _, _ *Reducer) { s.unreadable.Store(false) },
		"asking the original":   func(s *site, original, clone *Reducer) { s.unreachable.Store(false); clone.Alive(listing(original)) },
		"asked by the original": func(s *site, original, clone *Reducer) { s.unreachable.Store(false); original.Alive(listing(clone)) },
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(t *testing.T, s *site) {
				original, copied := s.startWithJournal()
				s.unreachable.Store(true)
				s.unreadable.Store(true)
				clone := must(s.start(copied, "copy"))
				for _, id := range []string{"b", "c"} { // so its journal is the longer
					send(clone, worth(id, 10)).expect(t, 200, "")
				}
				meet(s, original, clone)
				<-clone.SteppingBack()
				send(clone, worth("d", 100)).expect(t, 503, "another reducer runs")
				send(original, worth("d", 100)).expect(t, 200, "")

				// It stays back, whatever it can learn at its next start.
				for range 2 {
					if err := clone.Close(t.Context()); err == nil || !strings.Contains(err.Error(), "has delivered all") {
						t.Fatal(err)
					}
					clone = must(s.start(copied, "copy"))
					send(clone, worth("e", 1000)).expect(t, 503, "another reducer runs")
				}
				if last := s.expect(122, true); last.Run != original.clones.self.Run || last.Status.Stopped {
					t.Errorf("the last status is not the live original's: %+v", last)
				}
			})
		})
	}
}

func TestTheOriginalRestartsAfterACopyThatFlushedMore(t *testing.T) {
	for _, killed := range []bool{false, true} {
		onSite(t, func(t *testing.T, s *site) {
			original, copied := s.startWithJournal()
			s.unreachable.Store(true)
			s.unreadable.Store(true)
			clone := must(s.start(copied, "copy"))
			send(clone, worth("b", 10)).expect(t, 200, "")
			time.Sleep(20 * time.Second)
			if killed {
				s.kill(clone)
				time.Sleep(10 * time.Second)
			}
			s.unreadable.Store(false)
			if !killed {
				<-clone.SteppingBack()
				_ = clone.Close(t.Context()) // says that it stepped back
			}
			s.kill(original)
			must(s.start(original.opts.fs.(*vfstest.FS).Reboot(nil), "original"))
		})
	}
}

func TestTheOriginalNamesTheGapOfACopyThatNeverLearns(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		_, copied := s.startWithJournal()
		s.unreachable.Store(true)
		clone := must(s.start(copied, "copy"))
		time.Sleep(100 * time.Millisecond)
		s.kill(clone)
		s.expect(2, true)
	})
}

func TestAnOldCopyThatStartsWhileKafkaIsAwayNamesAGap(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		original, copied := s.startWithJournal()
		s.expect(1, false)
		time.Sleep(clientRetryTime + time.Minute) // so that the gap for retries does not cover the copied batch too
		s.kill(original)
		s.unreadable.Store(true)
		restored := must(s.start(copied, "original"))
		s.unreadable.Store(false)
		s.expect(2, true)
		send(restored, worth("b", 10)).expect(t, 200, "")
	})
}

func TestAnOldCopyThatRestartsWhileKafkaIsAwayStillNamesTheGap(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		original, copied := s.startWithJournal()
		time.Sleep(2 * time.Hour)
		send(original, worth("b", 10)).expect(t, 200, "")
		s.expect(11, false)
		s.kill(original)

		must(0, must(open(options(copied, s.out, ""))).cut()) // a run that could deliver nothing
		s.unreadable.Store(true)
		must(s.start(copied.Reboot(nil), "original"))
		s.unreadable.Store(false)
		s.expect(12, true)
	})
}
