package store

import (
	"fmt"
	"math/big"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// A word is a tag's value on one day. The words of a row's column share an id, which
// is the column's next number. So ids pack into few bits, and a short-lived app's rows
// are found by the least and greatest id of each block.
//
// Nothing is ever looked up on disk: words that the cache has forgotten are written
// again under a new id. So memory is bounded however many apps and paths there are,
// and a question must unite the ids of one text, which it does by their 128-bit hash.
// The day lets a question skip other days' words, and lets retention drop them.
type word struct {
	day   span
	place int32
	id    int64
	text  string
}

// A digest is the hash of a word, or the exclusive or of several. That of none is zero.
type digest xxh3.Uint128

func (i identity) hash(place int32, text string) digest {
	if text == "" {
		return digest{}
	}
	return digest(xxh3.HashString128Seed(text, i.seed+uint64(place)*0x9e3779b97f4a7c15))
}

func (d digest) with(other digest) digest { return digest{Hi: d.Hi ^ other.Hi, Lo: d.Lo ^ other.Lo} }

func (d digest) number() *big.Int {
	bytes := xxh3.Uint128(d).Bytes()
	return new(big.Int).SetBytes(bytes[:])
}

func (d digest) sql() string { return fmt.Sprintf("'%d'::UHUGEINT", d.number()) }

// wordCache remembers the ids of recent words, in a fixed space.
type wordCache struct {
	sets [][4]cachedWord // each with the most recently used first
	// A day's salt is part of its words' keys, so deleting it forgets them all.
	salts  map[span]uint64
	warmed int64 // keeps the compiler from dropping those reads
}

type cachedWord struct {
	key digest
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

func (c *wordCache) locate(words digest, salt uint64) (key digest, set *[4]cachedWord) {
	key = words.with(digest{Hi: salt})
	at, _ := bits.Mul64(key.Hi, uint64(len(c.sets)))
	return key, &c.sets[at]
}

// warm has the processor fetch what find will need.
func (c *wordCache) warm(words digest, salt uint64) {
	_, set := c.locate(words, salt)
	c.warmed += set[0].id
}

// find returns where the id of some words is kept. If that is 0, the caller must set it.
func (c *wordCache) find(words digest, salt uint64) *int64 {
	key, set := c.locate(words, salt)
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
