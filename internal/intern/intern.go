// Package intern gives byte strings dense numbers.
//
// A Table is three slices without pointers, so the garbage collector never
// scans it, and adding a key allocates only when a slice grows.
package intern

import "hash/maphash"

// The seed is random so that no sender can choose keys that collide.
var seed = maphash.MakeSeed()

// Table numbers keys from 0 in the order of their first Add. The zero value is
// empty. A Table is not safe for concurrent use.
type Table struct {
	// A slot is 0, or id+1 in the bits that index slots, under the other bits
	// of the key's hash. Those settle most mismatches without reading the key.
	slots []uint32
	ends  []int // key id is data[ends[id-1]:ends[id]]
	data  []byte
}

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.ends) }

// Bytes returns the memory that the table holds.
func (t *Table) Bytes() int { return 4*cap(t.slots) + 8*cap(t.ends) + cap(t.data) }

// Key returns the key numbered id. It stays valid until Reset.
func (t *Table) Key(id uint32) []byte {
	start := 0
	if id > 0 {
		start = t.ends[id-1]
	}
	return t.data[start:t.ends[id]:t.ends[id]]
}

// Find returns the number of key, if it has one.
func (t *Table) Find(key []byte) (id uint32, found bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	hash, mask := maphash.Bytes(seed, key), uint32(len(t.slots)-1)
	for i := uint32(hash>>32) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; (slot^uint32(hash))&^mask == 0 {
			if id := slot&mask - 1; string(t.Key(id)) == string(key) {
				return id, true
			}
		}
	}
	return 0, false
}

// Add returns the number of key, and copies the key in if it is new.
func (t *Table) Add(key []byte) uint32 {
	if id, found := t.Find(key); found {
		return id
	}
	return t.Insert(key)
}

// Insert is Add for a key that Find has just missed.
func (t *Table) Insert(key []byte) uint32 {
	id := uint32(len(t.ends))
	if 3*len(t.ends) >= 2*len(t.slots) {
		t.slots = make([]uint32, max(8, 2*len(t.slots)))
		for old := range id {
			t.place(old)
		}
	}
	t.data = append(t.data, key...)
	t.ends = append(t.ends, len(t.data))
	t.place(id)
	return id
}

func (t *Table) place(id uint32) {
	hash, mask := maphash.Bytes(seed, t.Key(id)), uint32(len(t.slots)-1)
	i := uint32(hash>>32) & mask
	for t.slots[i] != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = uint32(hash)&^mask | (id + 1)
}

// Warm reads the table from end to end, which memory serves many times faster
// than the same cache lines at random. The caller must store the meaningless sum,
// or the compiler may skip the reads.
func (t *Table) Warm() (sum int) {
	for i := 0; i < len(t.slots); i += 16 {
		sum += int(t.slots[i])
	}
	for i := 0; i < len(t.ends); i += 8 {
		sum += t.ends[i]
	}
	for i := 0; i < len(t.data); i += 64 {
		sum += int(t.data[i])
	}
	return sum
}

// Reset empties the table and keeps its memory, unless that is far more than
// its last use needed: clearing it would then cost more than the use.
func (t *Table) Reset() {
	if len(t.ends) == 0 {
		return
	}
	if len(t.slots) > 1024 && len(t.slots) > 16*len(t.ends) {
		*t = Table{}
	}
	clear(t.slots)
	t.ends, t.data = t.ends[:0], t.data[:0]
}
