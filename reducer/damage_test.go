package reducer

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
	"github.com/hicam/hicam/wire"
)

// gaps returns what a reader names who has these records and the events in out.
func (p *progressTopic) gaps(out *memorySink) (gaps []wire.Loss) {
	for _, record := range p.runs {
		gaps = append(gaps, record.Losses...)
		for _, d := range record.Delivered {
			var n uint64
			for _, span := range d.Spans {
				for ; n < span.End; n++ {
					if id := fmt.Sprint(d.Run, "-", n); out.byID[id] == "" {
						gaps = append(gaps, wire.Loss{From: span.From, To: span.To, Detail: id + " is missing"})
					}
				}
			}
		}
	}
	return gaps
}

// busyReducer is reducer "a" with three batches at each stage: delivered, in the outbox,
// in the journal, and held for "b". Batch i is worth 1, and alone in minute i.
type busyReducer struct {
	*network
	*node
	start time.Time
}

const busyBatches = 12

func newBusyReducer(t *testing.T) *busyReducer {
	w := newNetwork(t, "a", "b")
	s := &busyReducer{w, w.nodes["a"], time.Now().Add(-time.Hour).Truncate(time.Minute)}
	s.opts.Logger = slog.New(slog.DiscardHandler)
	w.nodes["b"].down = true
	for i := range busyBatches {
		s.send(i)
		switch i / 3 {
		case 0:
			must(0, flush(s.Reducer))
			s.restart()
		case 1:
			must(0, s.cut())
		}
	}
	w.nodes["b"].down = false
	return s
}

// restart is a kill: all that was written is still there.
func (s *busyReducer) restart() { s.Reducer = must(open(s.opts)) }

func (s *busyReducer) window(i int) time.Time { return s.start.Add(time.Duration(i) * time.Minute) }

func (s *busyReducer) send(i int) {
	b, home := worth(fmt.Sprint(i), 1), "a"
	b.Time = s.window(i)
	if i/3 == 3 {
		home = "b"
	}
	if a := s.sendFor(home, b); a.status >= 300 {
		s.t.Fatalf("batch %d: %d %s", i, a.status, a.Error)
	}
}

// audit delivers everything. It returns the first n batches that did not count once, and
// those whose windows are named as a gap.
func (s *busyReducer) audit(n int) (wrong, named []int) {
	must(0, s.step())
	must(0, flush(s.Reducer))
	must(0, flush(s.nodes["b"].Reducer))
	sums := map[int64]int64{}
	for _, line := range s.out.lines {
		e := must(wire.ParseEvent([]byte(line)))
		sums[e.WindowStart] += e.Value
	}
	gaps := stated(s.Reducer).gaps(s.out)
	for i := range n {
		at := s.window(i).UnixMilli()
		if sums[at] != 1 {
			wrong = append(wrong, i)
		}
		if slices.ContainsFunc(gaps, func(g wire.Loss) bool { return g.From <= at && at < g.To }) {
			named = append(named, i)
		}
	}
	return wrong, named
}

func subset(a, b []int) bool {
	return !slices.ContainsFunc(a, func(i int) bool { return !slices.Contains(b, i) })
}

// atStake returns the batches whose only copy may be in a file.
func atStake(file string, running bool) []int {
	switch {
	case strings.HasPrefix(file, "data/outbox/"):
		return []int{3, 4, 5}
	case strings.HasPrefix(file, "data/journal/") && !running:
		return []int{6, 7, 8}
	case strings.HasPrefix(file, "data/held/b/"):
		return []int{9, 10, 11}
	}
	return nil
}

func TestDamageToAnyFileCostsOnlyItsRecordsAndIsNamed(t *testing.T) {
	rng, losses := rand.New(rand.NewPCG(13, 13)), map[int]int{}
	for _, file := range newBusyReducer(t).disk.Files() {
		for _, harm := range vfstest.Harms(rng, 12) {
			for _, running := range []bool{false, true} {
				s, when := newBusyReducer(t), fmt.Sprintf("%s %s, running %v", file, harm.Name, running)
				// A record's size varies with the random ids in it, and so do later segments' names.
				files := s.disk.Files()
				at, _ := slices.BinarySearch(files, file)
				if at == len(files) || !strings.HasPrefix(files[at], file[:strings.LastIndex(file, "/")]) {
					at--
				}
				must(0, harm.Apply(s.disk, files[at]))
				if !running {
					s.restart()
				}
				must(0, s.Ready())
				s.send(busyBatches)
				wrong, named := s.audit(busyBatches + 1)
				if !subset(wrong, named) || !subset(named, atStake(file, running)) || harm.Local && len(wrong) > 1 || s.id != "a" {
					t.Fatalf("%s: reducer %s has batches %v wrong, and names %v", when, s.id, wrong, named)
				}
				if found := counted(s.metrics.damage); len(wrong) > 0 && found == 0 {
					t.Fatalf("%s: no damage was counted", when)
				}
				if harm.Local && len(wrong) > 0 && len(must(s.disk.List("data/damaged"))) != 1 {
					t.Fatalf("%s: set aside %v", when, must(s.disk.List("data/damaged")))
				}
				for _, i := range wrong {
					losses[i/3]++
				}

				s.restart()
				for i := range busyBatches {
					s.send(i)
				}
				if wrong, named := s.audit(busyBatches + 1); !subset(wrong, named) || slices.Contains(named, busyBatches) {
					t.Fatalf("%s: after retries, batches %v are wrong, and %v named", when, wrong, named)
				}
			}
		}
	}
	if losses[1] == 0 || losses[2] == 0 || losses[3] == 0 {
		t.Fatalf("the damage missed a log: %v", losses)
	}
}

func (s *busyReducer) removeAll(dir string) {
	for _, file := range s.disk.Files() {
		if strings.HasPrefix(file, dir) {
			must(0, s.disk.Remove(file))
		}
	}
}

func TestARemovedFolderIsNamedThroughACrashAtEveryWrite(t *testing.T) {
	for dir, lost := range map[string][]int{"data/outbox/": {3, 4, 5}, "data/journal/": {6, 7, 8}, "data/held/": {9, 10, 11}, "data/cursors/": nil} {
		for n, tripped := 1, true; tripped; n++ {
			s := newBusyReducer(t)
			s.removeAll(dir)
			s.disk.CrashAt(n)
			if r, err := open(s.opts); err == nil {
				s.Reducer = r
				_, _ = s.step(), flush(r)
			}
			tripped = s.disk.Tripped()
			s.disk.Heal()
			s.restart()
			if wrong, named := s.audit(busyBatches); !slices.Equal(wrong, lost) || !slices.Equal(named, lost) {
				t.Fatalf("%s, killed at write %d: batches %v are wrong, and %v named", dir, n, wrong, named)
			}
		}
	}
}

func TestNothingMoreIsHeldInARemovedFile(t *testing.T) {
	s := newBusyReducer(t)
	s.nodes["b"].down, s.list = true, listOf("a")
	s.removeAll("data/held/")
	_ = s.step() // the home is away
	s.send(9)
	s.nodes["b"].down, s.list = false, listOf("a", "b")
	if wrong, _ := s.audit(busyBatches); !slices.Equal(wrong, []int{10, 11}) {
		t.Fatal(wrong)
	}
}

func TestDoubtAboutForgottenIDsEndsWhenTheyWouldHaveExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newBusyReducer(t)
		s.removeAll("data/ids/")
		s.restart()
		s.send(0)
		if wrong, named := s.audit(busyBatches); !slices.Equal(wrong, []int{0}) || !slices.Equal(named, wrong) || s.inDoubt() != 1 {
			t.Fatalf("batches %v are wrong, %v named, and %d in doubt", wrong, named, s.inDoubt())
		}
		time.Sleep(7 * time.Hour)
		must(0, flush(s.Reducer))
		for range 2 {
			before := s.inDoubt()
			s.sendFor("a", worth(randomID(8), 1)).expect(t, 200, "")
			if s.inDoubt() != before {
				t.Fatal("a batch is still in doubt")
			}
			s.restart()
		}
	})
}

func TestALaggingSinkWhoseCursorIsLostMissesNothing(t *testing.T) {
	s := newScript(t)
	disk := vfstest.New()
	r := must(s.open(disk))
	send(r, one(1)).expect(t, 200, "")
	must(0, r.cut())
	must(0, r.deliver(context.Background(), r.cursors[0], r.committed.outbox, new(blockReader)))
	must(0, disk.Remove("data/cursors/b"))
	must(0, flush(must(s.open(disk))))
	if sum(s.sinks[0]) != 1 || sum(s.sinks[1]) != 1 {
		t.Fatal(s.sinks[0].lines, s.sinks[1].lines)
	}
}

func TestWithoutEitherCommitFileNothingIsGuessed(t *testing.T) {
	s := newBusyReducer(t)
	s.removeAll("data/commit")
	if _, err := open(s.opts); err == nil || !strings.Contains(err.Error(), "cannot tell what was counted") {
		t.Fatal(err)
	}
}

// badReads is a disk on which the files under a folder read as spoil makes them.
type badReads struct {
	vfs.FS
	dir   string
	spoil func(data []byte) error
}

type badReadsFile struct {
	vfs.File
	spoil func([]byte) error
}

func (b *badReads) Open(name string) (vfs.File, error) {
	f, err := b.FS.Open(name)
	if err != nil || b.spoil == nil || !strings.HasPrefix(name, b.dir) {
		return f, err
	}
	return badReadsFile{f, b.spoil}, nil
}

func (f badReadsFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.File.ReadAt(p, at)
	if spoilErr := f.spoil(p[:n]); spoilErr != nil {
		return 0, spoilErr
	}
	return n, err
}

func failRead([]byte) error { return syscall.EIO }

func TestAReducerThatCannotReadItsOutboxRefusesBatchesAndLosesNone(t *testing.T) {
	for name, c := range map[string]struct {
		committed bool
		spoil     func([]byte) error
	}{
		"an error after the commit":  {true, failRead},
		"an error before the commit": {false, failRead},
		"zeros before the commit":    {false, func(data []byte) error { clear(data); return nil }},
	} {
		out, disk := newSink(t), &badReads{FS: vfstest.New(), dir: "data/outbox/"}
		r := must(open(Options{Dir: "data", Sinks: map[string]Sink{"test": out}, fs: disk}))
		send(r, one(1)).expect(t, 200, "")
		if c.committed {
			must(0, r.cut())
		}
		disk.spoil = c.spoil
		if flush(r) == nil || r.Ready() == nil {
			t.Fatalf("%s: the reducer is ready", name)
		}
		send(r, one(2)).expect(t, 503, "retry")
		disk.spoil = nil
		must(0, flush(r))
		send(r, one(2)).expect(t, 200, "")
		must(0, flush(r))
		if gaps := stated(r).gaps(out); sum(out) != 2 || len(gaps) > 0 {
			t.Fatalf("%s: %d of 2, with gaps %v", name, sum(out), gaps)
		}
	}
}

func TestNothingIsHeldBehindAQueueThatCannotBeRead(t *testing.T) {
	s := newBusyReducer(t)
	disk := &badReads{FS: s.disk, dir: "data/held/b/"}
	s.opts.fs = disk
	s.restart()
	disk.spoil = failRead
	if s.step() == nil {
		t.Fatal("the queue was read")
	}
	s.sendFor("b", worth("forwarded", 1)).expect(t, 200, "")
	s.nodes["b"].down = true
	s.sendFor("b", worth("refused", 1)).expect(t, 503, "cannot be read")
	s.nodes["b"].down, disk.spoil = false, nil
	if wrong, named := s.audit(busyBatches); wrong != nil || named != nil {
		t.Fatal(wrong, named)
	}
}
