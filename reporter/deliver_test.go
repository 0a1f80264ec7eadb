package reporter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/bitmapagg"
)

func TestSumsMatchAModelThroughFaults(t *testing.T) {
	faults := []fault{{}, {}, {}, {refuseDial: true}, {loseReply: true}, {loseReply: true}, {hang: true},
		{status: 500}, {status: 503, retryAfter: "2"}, {status: 429}, {status: 401}}
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rng, faultRNG := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				ids := []string{"a", "b", "c", "d"}
				c := newCluster(t, ids...)
				c.forwards = seed&1 != 0
				c.randomly = func() fault { return faults[faultRNG.IntN(len(faults))] }
				opts := Options{Interval: 3 * time.Second}
				if seed&2 != 0 {
					opts.Tags = tags{"app": "x"}
				}
				if seed&4 != 0 {
					opts.URLs = []string{"http://a", "http://b"}
				}
				if seed&8 != 0 {
					opts.MaxQueueBytes = 1
				}
				r := c.reporter(opts)

				model, users := map[string]int64{}, map[string]bool{}
				handles := map[string]*Counter{}
				for range 600 {
					path, n := tags{"path": fmt.Sprint("/p", rng.IntN(20))}, 1+rng.Int64N(1<<41)
					key := seriesName("bytes", path)
					switch rng.IntN(12) {
					case 0, 1:
						time.Sleep(time.Duration(rng.Int64N(int64(5 * time.Second))))
					case 2:
						rng.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
						c.list(ids[:rng.IntN(len(ids)+1)]...)
					case 3:
						_ = r.Sync(within(t, time.Second)) // giving up must lose nothing
					case 4, 5:
						user := fmt.Sprint(rng.IntN(100))
						users[user] = true
						must(t, r.AddMember("users", nil, bitmapagg.Integer, user))
					case 6, 7, 8:
						if handles[key] == nil {
							handles[key] = r.Counter("bytes", path)
						}
						handles[key].Add(n)
						model[key] += n
					default:
						r.Add("bytes", path, n)
						model[key] += n
					}
				}
				c.list(ids...)
				must(t, r.shutdown(within(t, 30*time.Minute)))

				want := map[string]string{}
				for key, n := range model {
					want[key] = fmt.Sprint(n)
				}
				c.wantSums(want)
				if got := c.members("users", bitmapagg.Integer).Count(); got != uint64(len(users)) {
					t.Errorf("%d users, want %d", got, len(users))
				}
				if len(c.allPosts()) <= len(c.batches()) {
					t.Error("nothing was retried")
				}
			})
		})
	}
}

func TestABatchInDoubtKeepsItsHomeWhileLaterOnesMove(t *testing.T) {
	for name, f := range map[string]fault{"lost reply": {loseReply: true}, "no reply": {hang: true}, "503": {status: 503}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t, "a", "b")
				r := c.reporter(Options{Tags: c.appAt("a"), MaxQueueBytes: 1})
				c.set("a", f)
				r.Add("first", nil, 1)
				wantError(t, r.Sync(within(t, 6*time.Second)), "0 points not delivered, and 1 more sent but not acknowledged")

				c.set("a", fault{refuseDial: true})
				c.list("b")
				for range 20 {
					r.Add("later", nil, 1)
					time.Sleep(11 * time.Second)
				}
				if got := c.sums()["later"]; got != "20" {
					t.Errorf("later batches add up to %q while the first one's home is away, want 20", got)
				}

				c.set("a", fault{})
				must(t, r.shutdown(within(t, 5*time.Second)))
				c.wantSums(map[string]string{"first": "1", "later": "20"})
			})
		})
	}
}

func TestAnotherReducerHoldsABatchForItsHome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		c.forwards = true
		c.set("a", fault{hang: true})
		r := c.reporter(Options{Tags: c.appAt("a")})
		r.Add("n", nil, 1)
		must(t, r.shutdown(within(t, 10*time.Second)))
		if p := c.allPosts(); len(p) != 2 || p[1].to != "b" || p[1].home != "a" {
			t.Errorf("posts are %+v, want one to a, then one to b for a", p)
		}
		c.wantSums(map[string]string{"n": "1"})
	})
}

func TestABatchThatNeverLeftGetsAnotherHome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		r := c.reporter(Options{Tags: c.appAt("a")})
		c.set("a", fault{refuseDial: true})
		r.Add("n", nil, 1)
		must(t, r.Sync(within(t, time.Millisecond)))

		c.set("a", fault{})
		time.Sleep(maxBackoff)
		r.Add("n", nil, 1)
		must(t, r.Sync(within(t, time.Millisecond)))
		if p := c.allPosts(); len(p) != 2 || p[0].home != "b" || p[1].home != "a" {
			t.Errorf("posts are %+v, want homes b, then a again", p)
		}
	})
}

func TestBatchesWaitForTheFirstReducer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		var log strings.Builder
		r := c.reporter(Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		r.Add("n", nil, 7)
		wantError(t, r.Sync(within(t, time.Second)), "1 points not delivered", "no reducer is listed")
		time.Sleep(3 * retryTime)
		c.list("a")
		synctest.Wait()
		c.wantSums(map[string]string{"n": "7"})
		if n := strings.Count(log.String(), "no reducer is listed"); n == 0 || n > 181 {
			t.Errorf("%d log lines in three hours, want at least one, and at most one a minute", n)
		}
	})
}

func TestRetriesBackOffAndCloseHurriesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		c.set("a", fault{status: 500})
		r := c.reporter(Options{})
		r.Add("n", nil, 1)
		time.Sleep(10 * time.Minute)
		if n := len(c.allPosts()); n < 20 || n > 50 {
			t.Errorf("%d attempts in ten minutes, want one every 15 to 30 s after the first few", n)
		}
		c.set("a", fault{})
		must(t, r.shutdown(within(t, time.Second)))
	})
}

func TestRetryAfterHoldsEvenForClose(t *testing.T) {
	for _, date := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, "a", "b")
			f := fault{status: 429, retryAfter: "40"}
			if date {
				f.retryAfter = time.Now().Add(40 * time.Second).UTC().Format(http.TimeFormat)
			}
			c.set("a", f)
			r := c.reporter(Options{Tags: c.appAt("a")})
			r.Add("n", nil, 1)
			time.AfterFunc(time.Second, func() { c.set("a", fault{}) })
			must(t, r.shutdown(within(t, time.Minute)))
			if p := c.allPosts(); p[1].at.Sub(p[0].at) != 40*time.Second {
				t.Errorf("Retry-After %q: retried after %v", f.retryAfter, p[1].at.Sub(p[0].at))
			}
		})
	}
}

func TestRetriesEndLongBeforeAHomeForgetsTheID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		c.set("a", fault{status: 502})
		r := c.reporter(Options{})
		r.Add("n", nil, 1)
		time.Sleep(90 * time.Minute)
		c.set("a", fault{})
		wantError(t, r.shutdown(within(t, time.Minute)), "1 points given up", "502")
		c.wantSums(map[string]string{dropped("expired"): "1"})
		posts := c.allPosts()
		for _, p := range posts {
			if p.ID == posts[0].ID && p.at.Sub(posts[0].at) > time.Hour {
				t.Fatalf("retried after %v", p.at.Sub(posts[0].at))
			}
		}
	})
}

func TestBatchesAreKeptUntilTheTokenIsRight(t *testing.T) {
	for _, status := range []int{401, 403} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, "a")
			c.set("a", fault{status: status})
			var token atomic.Value
			token.Store("stale")
			r := c.reporter(Options{Token: func() string { return token.Load().(string) }})
			r.Add("n", nil, 1)
			time.Sleep(2 * retryTime)
			token.Store("fresh\n")
			c.set("a", fault{})
			must(t, r.shutdown(within(t, time.Second)))
			if b := c.batches(); len(b) != 1 || b[0].token != "Bearer fresh" {
				t.Errorf("counted %+v, want one batch with the fresh token", b)
			}
		})
	}
}

func TestARefusedBatchIsDroppedAndReported(t *testing.T) {
	for _, status := range []int{400, 409, 413, 415} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, "a")
			c.set("a", fault{status: status})
			r := c.reporter(Options{})
			r.Add("x", nil, 1)
			r.Add("y", nil, 1)
			wantError(t, r.Sync(within(t, time.Second)), "2 points dropped", "as the test asked")
			time.Sleep(time.Minute) // the report of the drop is refused too
			c.set("a", fault{})
			must(t, r.Sync(within(t, time.Second)))
			wantError(t, r.shutdown(within(t, time.Second)), "2 points dropped")
			c.wantSums(map[string]string{dropped("refused"): "2"})
		})
	}
}

func TestAFullQueueMergesBeforeItDrops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		r := c.reporter(Options{MaxQueueBytes: 1000, MaxPendingBytes: 20_000})
		want := map[string]string{}
		for range 500 {
			for i := range 40 {
				path := tags{"path": fmt.Sprint(i)}
				r.Add("n", path, 1)
				want[seriesName("n", path)] = "500"
			}
			time.Sleep(20 * time.Second)
		}
		if n := r.ledger.sync().total[droppedFull]; n != 0 {
			t.Fatalf("dropped %d values that could have merged", n)
		}

		for i := range 1000 {
			r.Add("new", tags{"path": fmt.Sprint(i)}, 1)
		}
		r.Add("n", tags{"path": "0"}, 1) // a known series still fits
		want[seriesName("n", tags{"path": "0"})] = "501"
		totals := r.ledger.sync().total
		kept := 1000 - int(totals[droppedFull])
		if kept < 50 || kept > 150 || totals[mergedWindows] == 0 {
			t.Fatalf("kept %d new series in 20 KB, after merging %d windows", kept, totals[mergedWindows])
		}
		for i := range kept {
			want[seriesName("new", tags{"path": fmt.Sprint(i)})] = "1"
		}
		want[dropped("full")] = fmt.Sprint(1000 - kept)
		want["hicam.reporter.merged_windows"] = fmt.Sprint(totals[mergedWindows])

		c.list("a")
		wantError(t, r.shutdown(within(t, time.Second)), fmt.Sprint(1000-kept, " values dropped because the queue"))
		c.wantSums(want)
	})
}

func TestRoomThatAnotherCallerMadeIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCluster(t).reporter(Options{MaxQueueBytes: 1, MaxPendingBytes: 20_000})
		r.Add("n", nil, 1)
		r.seal() // fills the queue

		r.sealing.Lock()
		var caller sync.WaitGroup
		caller.Go(func() {
			for i := range 1000 {
				r.Add("n", nil, 1)
				r.pending.roll(time.Now().Add(time.Duration(i) * time.Hour))
			}
		})
		// synctest.Wait does not see a wait for a mutex.
		for stacks := make([]byte, 1<<20); !foundNoRoom.Match(stacks[:runtime.Stack(stacks, true)]); {
			runtime.Gosched()
		}
		r.pending.collapse()
		r.sealing.Unlock()
		caller.Wait()
		if n := r.ledger.sync().total[droppedFull]; n != 0 {
			t.Fatalf("dropped %d values for which there was room", n)
		}
	})
}

var foundNoRoom = regexp.MustCompile(`\.makeRoom\(.*\n.*\n.*\.recordKey\(`)

func TestMergedWindowsKeepEveryKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		r := c.reporter(Options{MaxQueueBytes: 1, MaxPendingBytes: 10_000})
		for i := range 100 {
			r.ReportTimer("t", nil, time.Duration(1+i%2)*time.Second)
			r.ReportGauge("g", nil, float64(i))
			must(t, r.AddMember("s", nil, bitmapagg.Hash64, fmt.Sprint(i)))
			time.Sleep(time.Minute)
		}
		c.list("a")
		must(t, r.shutdown(within(t, time.Second)))
		last := 0.0
		for _, b := range c.batches() {
			for _, g := range b.Gauges {
				last = g.Value
			}
		}
		h := c.histogram("t")
		if n := c.members("s", bitmapagg.Hash64).Count(); n != 100 || last != 99 || len(h) != 2 || h[timerBucket(time.Second)] != 50 {
			t.Errorf("%d members, last reading %v, buckets %v", n, last, h)
		}
		if c.sums()["hicam.reporter.merged_windows"] == "" {
			t.Error("no merge was reported")
		}
	})
}

func TestCloseKeepsItsDeadlineAndSaysWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		c.set("a", fault{hang: true})
		r := c.reporter(Options{MaxQueueBytes: 1})
		for _, names := range [][]string{{"sent"}, {"queued", "too"}, {"pending"}} {
			for _, name := range names {
				r.Counter(name, nil).Add(1)
			}
			_ = r.Sync(within(t, time.Second))
		}
		began := time.Now()
		err := r.shutdown(within(t, 3*time.Second))
		wantError(t, err, "3 points not delivered, and 1 more sent but not acknowledged", "http://a/v1/batches")
		if took := time.Since(began); took != 3*time.Second || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Close took %v and returned %v", took, err)
		}
		if again := r.shutdown(t.Context()); again != err {
			t.Errorf("a second Close returned %v", again)
		}
		wantError(t, r.Sync(t.Context()), "closed")
	})
}

func TestCloseWithNothingToSendNeedsNoReducer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, newCluster(t).reporter(Options{}).shutdown(ctx))
	must(t, newCluster(t).reporter(Options{}).shutdown(t.Context()))
}
