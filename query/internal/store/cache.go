package store

import "sync"

// A cache keeps the values that were used last, within a number of bytes. It has two
// generations: when the recent one is full, it becomes the older, and the older is dropped.
// It is safe for concurrent use.
type cache[K comparable, V any] struct {
	maxBytes int64

	mu            sync.Mutex
	recent, older map[K]cached[V]
	recentBytes   int64
}

type cached[V any] struct {
	value V
	bytes int64
}

func newCache[K comparable, V any](maxBytes int64) *cache[K, V] {
	return &cache[K, V]{maxBytes: maxBytes, recent: map[K]cached[V]{}}
}

// get does not count as a use: callers put back what they have brought up to date.
func (c *cache[K, V]) get(key K) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, ok := c.recent[key]; ok {
		return entry.value
	}
	return c.older[key].value
}

func (c *cache[K, V]) put(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recentBytes += bytes - c.recent[key].bytes
	c.recent[key] = cached[V]{value, bytes}
	if c.recentBytes > c.maxBytes/2 {
		c.older, c.recent, c.recentBytes = c.recent, map[K]cached[V]{}, 0
	}
}
