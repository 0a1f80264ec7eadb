package store

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/zeebo/xxh3"
)

// A word is a tag's value on one day. Its id is the next number of its column, so
// ids pack into few bits, and a short-lived app's rows are found by the least and
// greatest id of each block.
//
// Nothing is ever looked up on disk: a word that the cache has forgotten is written
// again under a new id. So memory is bounded however many apps and paths there are,
// and a question must unite the ids of one text, which it does by their 128-bit hash.
// The day lets a question skip other days' words, and lets retention drop them.
type word struct {
	day   span
	place int32
	id    int64
	hash  xxh3.Uint128
	text  string
}

func (i identity) hash(text string) xxh3.Uint128 { return xxh3.HashString128Seed(text, i.seed) }

func hashColumn(h xxh3.Uint128) (u duckdb.UUID) {
	binary.BigEndian.PutUint64(u[:], h.Hi)
	binary.BigEndian.PutUint64(u[8:], h.Lo)
	return u
}

// wordCache remembers the ids of recent words, in a fixed space.
type wordCache struct {
	sets [][4]cachedWord // each with the most recently used first
	// A day's salt is part of its words' keys, so deleting it forgets them all.
	salts map[span]uint64
}

type cachedWord struct {
	key xxh3.Uint128
	id  int64
}

func newWordCache(bytes int64) *wordCache {
	const setBytes = 4 * 24
	return &wordCache{sets: make([][4]cachedWord, bytes/setBytes), salts: map[span]uint64{}}
}

func (c *wordCache) salt(day span) uint64 {
	salt, ok := c.salts[day]
	if !ok {
		salt = rand.Uint64()
		c.salts[day] = salt
	}
	return salt
}

// find returns where a word's id is kept. If that is 0, the caller must set it.
func (c *wordCache) find(hash xxh3.Uint128, salt uint64, column int) *int64 {
	key := xxh3.Uint128{Hi: hash.Hi ^ salt, Lo: hash.Lo + uint64(column)}
	at, _ := bits.Mul64(key.Hi, uint64(len(c.sets)))
	set := &c.sets[at]
	if set[0].key == key {
		return &set[0].id
	}
	moved := cachedWord{key: key}
	for i := range set {
		if set[i], moved = moved, set[i]; moved.key == key {
			set[0].id = moved.id
			break
		}
	}
	return &set[0].id
}
