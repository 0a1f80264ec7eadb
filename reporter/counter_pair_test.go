package reporter

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

func TestAPairLosesNothingToARaceWithAReport(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Interval: time.Millisecond})
	pair := r.Pair(r.Counter("sum", nil), r.Counter("count", nil))
	terms := []int64{0, 1, -7, maxPairTerm, maxPairTerm + 1, 1 << 45}
	const goroutines, rounds = 4, 2000
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range rounds {
				for _, term := range terms {
					pair.Add(term)
				}
				r.drainHandles()
			}
		})
	}
	wg.Wait()
	var sum int64
	for _, term := range terms {
		sum += goroutines * rounds * term
	}
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{"sum": fmt.Sprint(sum), "count": fmt.Sprint(goroutines * rounds * len(terms))})
}

func TestAPairIsEmptiedBeforeItsWordOverflows(t *testing.T) {
	c := newCluster(t, "a")
	r := c.reporter(Options{Interval: time.Hour, Window: 24 * time.Hour})
	pair := r.Pair(r.Counter("sum", nil), r.Counter("count", nil))
	if first, second := pair.Add(maxPairTerm), pair.Add(maxPairTerm); first != 1 || second != 2 {
		t.Errorf("the calls are numbered %d and %d", first, second)
	}
	const calls int64 = 1<<(64-pairSumBits) + 5
	for range calls - 2 {
		pair.Add(maxPairTerm)
	}
	must(t, r.shutdown(t.Context()))
	c.wantSums(map[string]string{"sum": fmt.Sprint(calls * maxPairTerm), "count": fmt.Sprint(calls)})
}
