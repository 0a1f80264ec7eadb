package idset

import (
	"maps"
	"slices"

	"github.com/hicam/hicam/internal/uvarints"
)

// Append adds the set to out, as a list of runs: each its name, a list of spans
// and a list of blocks. A block is its index, a mask of its full words, a mask of
// its mixed words, and each of the latter. The caller's format gives the version.
func (s Set) Append(out []byte) []byte {
	out = uvarints.Append(out, uint64(len(s)))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		run := s[name]
		out = uvarints.AppendText(out, name)
		out = uvarints.Append(out, uint64(len(run.whole)))
		for _, s := range run.whole {
			out = uvarints.Append(out, s.first, s.end)
		}
		out = uvarints.Append(out, uint64(len(run.partial)))
		for _, index := range slices.Sorted(maps.Keys(run.partial)) {
			var full, mixed uint64
			words := make([]uint64, 0, blockWords)
			for i, w := range run.partial[index] {
				if w == allBits {
					full |= 1 << i
				} else if w != 0 {
					mixed |= 1 << i
					words = append(words, w)
				}
			}
			out = uvarints.Append(out, index, full, mixed)
			out = uvarints.Append(out, words...)
		}
	}
	return out
}

// Decode reads what Append wrote. The caller checks d afterwards.
func Decode(d *uvarints.Decoder) Set {
	s := Set{}
	for range d.Length() {
		name := d.Text()
		s[name] = decodeRun(d)
	}
	return s
}

func decodeRun(d *uvarints.Decoder) *seenRun {
	run := &seenRun{partial: map[uint64]*block{}}
	for range d.Length() {
		run.whole = append(run.whole, span{d.Number(), d.Number()})
	}
	for range d.Length() {
		index, full, mixed := d.Number(), d.Number(), d.Number()
		b := new(block)
		for i := range b {
			if full>>i&1 != 0 {
				b[i] = allBits
			} else if mixed>>i&1 != 0 {
				b[i] = d.Number()
			}
		}
		run.partial[index] = b
	}
	return run
}
