package election

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/sink"
)

// topic stands for the progress topic. The tests run on synctest's clock.
type topic struct {
	t      *testing.T
	mu     sync.Mutex
	values [][]byte
	start  int // compaction has removed those before
}

type process struct {
	*Election
	cutOff, mayNotRead, mayNotWrite atomic.Bool
	kill                            func()
}

func (k *topic) launch(dir string, revision int64, setUp ...func(*process)) *process {
	p, next := &process{}, 0
	for _, set := range setUp {
		set(p)
	}
	p.Election = New(Options{
		File: filepath.Join(dir, "publisher"), Revision: func() int64 { return revision }, Logger: slog.New(slog.DiscardHandler),
		Read: func(context.Context) ([][]byte, time.Time, error) {
			time.Sleep(250 * time.Millisecond)
			if p.mayNotRead.Load() {
				return nil, time.Time{}, sink.ErrDenied
			}
			if p.cutOff.Load() {
				return nil, time.Time{}, nil
			}
			k.mu.Lock()
			defer k.mu.Unlock()
			values := slices.Clone(k.values[max(next, k.start):])
			next = len(k.values)
			return values, time.Now(), nil
		},
		Write: func(_ context.Context, records []sink.Record) error {
			time.Sleep(10 * time.Millisecond)
			if p.mayNotWrite.Load() {
				return sink.ErrDenied
			}
			if p.cutOff.Load() {
				return errors.New("no broker answers")
			}
			k.mu.Lock()
			defer k.mu.Unlock()
			k.values = append(k.values, records[0].Value)
			return nil
		},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	p.kill = func() { cancel(); running.Wait() }
	k.t.Cleanup(p.kill)
	return p
}

func (k *topic) compact() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.start = max(0, len(k.values)-1)
}

func expectAfter(t *testing.T, wait time.Duration, want map[*process]State) {
	t.Helper()
	time.Sleep(wait)
	for p, state := range want {
		if p.State() != state {
			t.Fatalf("a process is %s, want %s", p.State(), state)
		}
	}
}

func TestTheLaterProcessStandsByAndTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const aheadOfTheClock = 1 << 60
		k := &topic{t: t}
		first := k.launch(t.TempDir(), aheadOfTheClock)
		expectAfter(t, time.Second, map[*process]State{first: Publishing})
		second := k.launch(t.TempDir(), 1)
		expectAfter(t, time.Minute, map[*process]State{first: Publishing, second: Standby})

		first.cutOff.Store(true)
		expectAfter(t, leaseTime+time.Second, map[*process]State{first: Waiting, second: Standby})
		expectAfter(t, takeoverTime-leaseTime, map[*process]State{first: Waiting, second: Publishing})
		if floor := second.RevisionFloor(); floor <= aheadOfTheClock {
			t.Errorf("revisions go on from %d, below the first publisher's", floor)
		}
		first.cutOff.Store(false)
		expectAfter(t, time.Minute, map[*process]State{first: Standby, second: Publishing})
	})
}

func TestARestartResumesBeforeAStandbyTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, dir := &topic{t: t}, t.TempDir()
		p := k.launch(dir, 1)
		time.Sleep(time.Second)
		other := k.launch(t.TempDir(), 1)
		time.Sleep(5 * time.Second)

		p.kill()
		p = k.launch(dir, 1)
		expectAfter(t, restartTime+time.Second, map[*process]State{p: Publishing, other: Standby})
		p.kill()
		p.Resign()
		time.Sleep(5 * time.Second)
		p = k.launch(dir, 1)
		expectAfter(t, time.Second, map[*process]State{p: Publishing, other: Standby})
	})
}

func TestACopyOfThePublishersDirectoryStandsBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, dir, copied := &topic{t: t}, t.TempDir(), t.TempDir()
		original := k.launch(dir, 1)
		time.Sleep(time.Second)
		if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
		clone := k.launch(copied, 1)
		expectAfter(t, time.Minute, map[*process]State{original: Publishing, clone: Standby})
	})
}

func TestAnOutageOfKafkaMovesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &topic{t: t}
		first := k.launch(t.TempDir(), 1)
		time.Sleep(time.Second)
		second := k.launch(t.TempDir(), 1)
		time.Sleep(5 * time.Second)
		first.cutOff.Store(true)
		second.cutOff.Store(true)
		time.Sleep(time.Hour)
		second.cutOff.Store(false)
		time.Sleep(5 * time.Second)
		first.cutOff.Store(false)
		expectAfter(t, time.Minute, map[*process]State{first: Publishing, second: Standby})
	})
}

func TestAProcessThatIsDeniedPublishesUnlessItHearsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &topic{t: t}
		deaf := k.launch(t.TempDir(), 1, func(p *process) { p.mayNotRead.Store(true) })
		mute := k.launch(t.TempDir(), 1, func(p *process) { p.mayNotWrite.Store(true) })
		expectAfter(t, time.Second, map[*process]State{deaf: Publishing, mute: Publishing})
		allowed := k.launch(t.TempDir(), 1)
		expectAfter(t, 2*deniedRetry, map[*process]State{deaf: Publishing, mute: Standby, allowed: Publishing})
		deaf.mayNotRead.Store(false)
		expectAfter(t, 2*deniedRetry, map[*process]State{deaf: Standby, allowed: Publishing})
	})
}

func TestAtMostOnePublishesThroughKillsOutagesAndCompaction(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			k, random := &topic{t: t}, rand.New(rand.NewPCG(seed, 0))
			dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
			var all []*process
			for _, dir := range dirs { // at one moment, so they claim one term
				all = append(all, k.launch(dir, 1))
			}
			watch := func(d time.Duration) (publishers int) {
				for range d / (100 * time.Millisecond) {
					time.Sleep(100 * time.Millisecond)
					publishers = len(slices.DeleteFunc(slices.Clone(all), func(p *process) bool { return p.State() != Publishing }))
					if publishers > 1 {
						t.Fatalf("seed %d: %d processes publish", seed, publishers)
					}
				}
				return publishers
			}
			for range 30 {
				watch(time.Duration(random.IntN(25_000)) * time.Millisecond)
				i := random.IntN(len(all))
				switch random.IntN(3) {
				case 0:
					all[i].kill()
					all[i] = k.launch(dirs[i], 1)
				case 1:
					all[i].cutOff.Store(!all[i].cutOff.Load())
				case 2:
					k.compact()
				}
			}
			for _, p := range all {
				p.cutOff.Store(false)
			}
			if watch(time.Minute) != 1 {
				t.Fatalf("seed %d: nobody publishes", seed)
			}
		})
	}
}
