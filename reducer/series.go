package reducer

import (
	"math/bits"
	"math/rand/v2"
)

// ownValues is how many tag values a series holds itself: enough for path,
// dataset and op, which are what differs between the points of a usual batch.
const ownValues = 3

// seriesKey is the id of a context, then the ids of the series' own values.
type seriesKey struct{ high, low uint64 }

func makeSeriesKey(context, a, b, c uint32) seriesKey {
	return seriesKey{uint64(context)<<32 | uint64(a), uint64(b)<<32 | uint64(c)}
}

func (k seriesKey) parts() (context uint32, own [ownValues]uint32) {
	return uint32(k.high >> 32), [...]uint32{uint32(k.high), uint32(k.low >> 32), uint32(k.low)}
}

// The seeds are random so that no sender can choose keys that collide.
var seedHigh, seedLow = rand.Uint64(), rand.Uint64()

func (k seriesKey) hash() uint64 {
	high, low := bits.Mul64(k.high^seedHigh, k.low^seedLow)
	high, low = bits.Mul64(high^low, 0x9E3779B97F4A7C15)
	return high ^ low
}

// series is one output series in one window.
type series struct {
	key seriesKey
	// A counter's sum. For the other kinds, 1 + a place in the group's slice for
	// that kind, or 0 before the first point.
	cell int64
}

// seriesTable is probed once for every point, so unlike an intern.Table it has
// keys of a fixed size, each on one cache line with its value.
type seriesTable struct {
	// A slot is 0, or 1 + a place in all, in the bits that index slots, under the
	// other bits of the key's hash.
	slots []uint32
	all   []series
}

// find returns nil if there is no such series. A result is valid until insert.
func (t *seriesTable) find(key seriesKey) *series {
	if len(t.slots) == 0 {
		return nil
	}
	hash, mask := key.hash(), uint32(len(t.slots)-1)
	for i := uint32(hash>>32) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; (slot^uint32(hash))&^mask == 0 {
			if s := &t.all[slot&mask-1]; s.key == key {
				return s
			}
		}
	}
	return nil
}

// guess gives, for each key of a run, the place in all that the better of its
// first two slots names, or 0. It does not branch, so its cache misses overlap,
// and it is right for nearly all the keys that are there. The table must not be empty.
func (t *seriesTable) guess(places []uint32, contexts *[maxRun]uint32, own *[ownValues][maxRun]uint32) {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	for i := range places {
		hash := makeSeriesKey(contexts[i], own[0][i], own[1][i], own[2][i]).hash()
		slot, next := slots[uint32(hash>>32)&mask], slots[uint32(hash>>32+1)&mask]
		if slot^uint32(hash) > mask {
			slot = next
		}
		places[i] = max(slot&mask, 1) - 1
	}
}

func (t *seriesTable) insert(key seriesKey) *series {
	n := len(t.all)
	if 2*n >= len(t.slots) {
		t.slots = make([]uint32, max(4, 2*len(t.slots)))
		for i := range n {
			t.place(i)
		}
	}
	t.all = append(t.all, series{key: key})
	t.place(n)
	return &t.all[n]
}

func (t *seriesTable) place(n int) {
	hash, mask := t.all[n].key.hash(), uint32(len(t.slots)-1)
	i := uint32(hash>>32) & mask
	for t.slots[i] != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = uint32(hash)&^mask | uint32(n+1)
}

// warm is intern.Table.Warm for this table.
func (t *seriesTable) warm() (sum int) {
	for i := 0; i < len(t.slots); i += 16 {
		sum += int(t.slots[i])
	}
	for i := 0; i < len(t.all); i += 2 {
		sum += int(t.all[i].cell)
	}
	return sum
}
