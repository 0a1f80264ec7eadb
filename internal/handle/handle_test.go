package handle

import (
	"math/big"
	"sync"
	"sync/atomic"
	"testing"
)

// book is the owner of a list, and adds up what leaves the handles.
type book struct {
	List
	mu   sync.Mutex
	sums map[string]*big.Int
}

func newBook() *book {
	b := &book{sums: map[string]*big.Int{"sum": {}, "count": {}}}
	b.Crowded, b.Closed = func() {}, new(atomic.Bool)
	b.Record = func(key []byte, delta int64) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.sums[string(key)].Add(b.sums[string(key)], big.NewInt(delta))
	}
	return b
}

func (b *book) counter(key string) *Counter {
	c := new(Counter)
	b.Bind(c, []byte(key))
	return c
}

func (b *book) want(t *testing.T, sum, count int64) {
	t.Helper()
	if b.Drain(); b.sums["sum"].Cmp(big.NewInt(sum)) != 0 || b.sums["count"].Cmp(big.NewInt(count)) != 0 {
		t.Errorf("got %v, want a sum of %d and a count of %d", b.sums, sum, count)
	}
}

// A later Add would make up for a missed one, so each is checked as if it were the last.
func TestADrainTakesEveryAddThatHasReturned(t *testing.T) {
	b := newBook()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			c := b.counter("sum")
			for i := range 50_000 {
				for range 1 + i%32 {
					c.Add(1)
				}
				if b.Drain(); c.n.Load() != 0 {
					t.Error("an amount was left in an unlisted handle")
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestAPairLosesNothingToARaceWithADrain(t *testing.T) {
	b := newBook()
	pair := NewPair(b.counter("sum"), b.counter("count"))
	terms := []int64{0, 1, -7, maxPairTerm, maxPairTerm + 1, 1 << 45}
	const goroutines, rounds = 4, 2000
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range rounds {
				for _, term := range terms {
					pair.Add(term)
				}
				b.Drain()
			}
		})
	}
	wg.Wait()
	var sum int64
	for _, term := range terms {
		sum += goroutines * rounds * term
	}
	b.want(t, sum, int64(goroutines*rounds*len(terms)))
}

func TestAPairIsEmptiedBeforeItsWordOverflows(t *testing.T) {
	b := newBook()
	pair := NewPair(b.counter("sum"), b.counter("count"))
	if first, second := pair.Add(maxPairTerm), pair.Add(maxPairTerm); first != 1 || second != 2 {
		t.Errorf("the calls are numbered %d and %d", first, second)
	}
	const calls int64 = 1<<(64-pairSumBits) + 5
	for range calls - 2 {
		pair.Add(maxPairTerm)
	}
	b.want(t, calls*maxPairTerm, calls)
}
