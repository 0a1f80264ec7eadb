package sets

import (
	"crypto/sha256"
	"sync"

	"github.com/hicam/hicam/internal/uvarints"
)

// A memo remembers streamed counts by their pieces. Those never change, so no entry goes wrong.
type memo struct {
	mu            sync.Mutex
	recent, older map[[sha256.Size]byte]uint64
}

const memoEntries = 32 << 10

func (g group) digest() [sha256.Size]byte {
	var b []byte
	for _, p := range g.pieces {
		b = uvarints.Append(b, p.pack.run, uint64(p.offset))
	}
	return sha256.Sum256(b)
}

func (m *memo) get(g group) (uint64, bool) {
	key := g.digest()
	m.mu.Lock()
	n, ok := m.recent[key]
	old, wasKnown := m.older[key]
	m.mu.Unlock()
	if !ok && wasKnown {
		m.put(g, old)
		return old, true
	}
	return n, ok
}

func (m *memo) put(g group, count uint64) {
	key := g.digest()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recent == nil || len(m.recent) >= memoEntries {
		m.older, m.recent = m.recent, map[[sha256.Size]byte]uint64{}
	}
	m.recent[key] = count
}
