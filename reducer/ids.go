package reducer

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// idKey is 96 bits of the SHA-256 of a batch's id. Against 100 million
// remembered ids, a new one is mistaken for an old one once in 10^21.
type idKey struct {
	high uint64
	low  uint32
}

func keyOf(id []byte) idKey {
	sum := sha256.Sum256(id)
	return idKey{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint32(sum[8:])}
}

// idEntry is an idKey and the checksum of its batch's body, without padding.
type idEntry struct {
	high          uint64
	low, checksum uint32
}

const idEntryBytes = 16

func compareIDs(a, b idEntry) int {
	return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low))
}

// idRun is the ids of one cut, or of several in a row, sorted.
type idRun struct {
	entries        []idEntry
	oldest, newest time.Time // of those cuts, on the running clock
	logEnd         int64     // the position after them in the log of ids
}

func newIDRun(ids map[idKey]uint32, now time.Time) idRun {
	r := idRun{entries: make([]idEntry, 0, len(ids)), oldest: now, newest: now}
	for key, checksum := range ids {
		r.entries = append(r.entries, idEntry{key.high, key.low, checksum})
	}
	slices.SortFunc(r.entries, compareIDs)
	return r
}

// A record in the log of ids is one cut's, little-endian:
//
//	version byte | Unix milliseconds i64 | (high u64 | low u32 | checksum u32)...
//
// The time is clock.Reading.Running, which is no date.
const (
	idsVersion     = 1
	idsHeaderBytes = 9
)

func (r idRun) encode() []byte {
	out := append(make([]byte, 0, idsHeaderBytes+idEntryBytes*len(r.entries)), idsVersion)
	out = binary.LittleEndian.AppendUint64(out, uint64(r.newest.UnixMilli()))
	for _, e := range r.entries {
		out = binary.LittleEndian.AppendUint64(out, e.high)
		out = binary.LittleEndian.AppendUint32(out, e.low)
		out = binary.LittleEndian.AppendUint32(out, e.checksum)
	}
	return out
}

func decodeIDRun(record []byte, logEnd int64) (idRun, error) {
	if record[0] != idsVersion || len(record)%idEntryBytes != idsHeaderBytes {
		return idRun{}, fmt.Errorf("not a record of batch ids of version %d", idsVersion)
	}
	at := time.UnixMilli(int64(binary.LittleEndian.Uint64(record[1:])))
	r := idRun{make([]idEntry, 0, len(record)/idEntryBytes), at, at, logEnd}
	for e := range slices.Chunk(record[idsHeaderBytes:], idEntryBytes) {
		r.entries = append(r.entries, idEntry{
			binary.LittleEndian.Uint64(e), binary.LittleEndian.Uint32(e[8:]), binary.LittleEndian.Uint32(e[12:]),
		})
	}
	return r, nil
}

// idRuns is the memory of the ids of committed cuts, oldest first. Its methods
// leave the receiver as it is, so look-ups go on while runs are merged.
type idRuns []idRun

// Merging copies a run, so this bounds the memory that it takes for a moment.
const maxRunEntries = 4 << 20

func (runs idRuns) find(key idKey) (checksum uint32, found bool) {
	for _, r := range slices.Backward(runs) {
		if i, found := slices.BinarySearchFunc(r.entries, idEntry{high: key.high, low: key.low}, compareIDs); found {
			return r.entries[i].checksum, true
		}
	}
	return 0, false
}

func (runs idRuns) count() (n int) {
	for _, r := range runs {
		n += len(r.entries)
	}
	return n
}

// with adds a run, and merges those of like size so that they stay few. A run is
// forgotten whole, so it spans at most a twelfth of the time to remember.
func (runs idRuns) with(next idRun, remember time.Duration) idRuns {
	for len(runs) > 0 {
		last := runs[len(runs)-1]
		if len(last.entries) > 2*len(next.entries) || len(last.entries)+len(next.entries) > maxRunEntries ||
			next.newest.Sub(last.oldest) > remember/12 {
			break
		}
		next.entries, next.oldest = mergeIDs(last.entries, next.entries), last.oldest
		if last.newest.After(next.newest) { // the clock was set back
			next.newest = last.newest
		}
		runs = runs[:len(runs)-1]
	}
	return append(slices.Clip(runs), next)
}

// since drops the runs from before a time, and returns how far the log of ids
// held only those.
func (runs idRuns) since(t time.Time) (_ idRuns, unwanted int64) {
	n := 0
	for ; n < len(runs) && runs[n].newest.Before(t); n++ {
		unwanted = runs[n].logEnd
	}
	return slices.Clone(runs[n:]), unwanted
}

func mergeIDs(a, b []idEntry) []idEntry {
	out := make([]idEntry, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compareIDs(a[0], b[0]) > 0 {
			a, b = b, a
		}
		out, a = append(out, a[0]), a[1:]
	}
	return append(append(out, a...), b...)
}
