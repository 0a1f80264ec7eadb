package handle

// Pair is a handle on a sum and on the number of its terms, such as bytes and
// reads. Adding to both costs what adding to one [Counter] does.
type Pair struct {
	packed Counter
	sum    *Counter // for the terms that do not fit
}

// A Pair's word has the count above the sum. Terms are small enough that the
// count overflows first, and the word is emptied when the count is half way
// there, which makes it negative.
const (
	pairSumBits = 42
	maxPairTerm = 1 << (pairSumBits - (64 - pairSumBits))
)

// Holder is a [Counter], or what embeds one.
type Holder interface{ held() *Counter }

func (c *Counter) held() *Counter { return c }

// NewPair returns a new handle on the series of sum and of count, which have one [List].
func NewPair(sum, count Holder) *Pair {
	s := sum.held()
	return &Pair{packed: Counter{list: s.list, key: s.key, countKey: count.held().key}, sum: s}
}

// Add adds term to the sum and 1 to the count, without allocating. It returns
// which call this is, from 1, since the handle was last drained.
func (p *Pair) Add(term int64) int {
	if uint64(term) > maxPairTerm {
		p.sum.Add(term)
		term = 0
	}
	c := &p.packed
	word := c.n.Add(1<<pairSumBits | term)
	if word < 0 {
		c.list.draining.Lock() // or a drain could return while these amounts are on their way
		c.take()
		c.list.draining.Unlock()
	}
	if !c.listed.Load() {
		c.list.push(c)
	}
	return int(uint64(word) >> pairSumBits)
}
