package dirs

import (
	"hash/maphash"
	"sync"
	"time"
)

// Other stands for the names past a budget, as it does on the server.
const Other = "(other)"

// renewal keeps a service that runs for months from being stuck with the names of its first day.
const renewal = 10 * time.Minute

// Budget admits a bounded number of different names in each ten minutes. It holds hashes, so its
// memory does not depend on their length; a collision only admits one name more.
type Budget struct {
	limit int
	seed  maphash.Seed

	mu    sync.Mutex
	since time.Time
	seen  map[uint64]struct{}
}

// NewBudget returns a Budget of limit names.
func NewBudget(limit int) *Budget {
	return &Budget{limit: limit, seed: maphash.MakeSeed(), since: time.Now(), seen: map[uint64]struct{}{}}
}

// Admit reports whether name may be used. It is safe for concurrent use.
func (b *Budget) Admit(name string) bool {
	hash := maphash.String(b.seed, name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.since) >= renewal {
		b.since = time.Now()
		clear(b.seen)
	}
	if len(b.seen) < b.limit {
		b.seen[hash] = struct{}{}
	}
	_, ok := b.seen[hash]
	return ok
}
