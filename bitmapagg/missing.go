package bitmapagg

import (
	"fmt"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// Missing returns, as a new set, those of ids that s lacks. Unlike a [Difference] it reads
// only where they would be, so its time grows with their number and not with the size of s,
// and it finds only the damage there. Sets of different types are an error.
func (s *Stored) Missing(ids *Set) (_ *Set, err error) {
	result := &Set{typ: s.typ}
	switch {
	case ids.typ != s.typ:
		err = mismatch("subtract", ids.typ, s.typ)
	case s.typ == UUID:
		result.wide, err = missing(s.file, ids.wide)
	default:
		result.narrow, err = missing(s.file, ids.narrow)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return result, nil
}

func missing[K block.Key](f *partial.File, ids *keyset.Set[K]) (*keyset.Set[K], error) {
	var (
		result keyset.Loader[K]
		absent []K
	)
	seeker := partial.NewSeeker[K](f)
	for keys := range ids.Range(0, math.MaxUint64) {
		absent = absent[:0]
		for _, k := range keys {
			if has, err := seeker.Has(k); err != nil {
				return nil, err
			} else if !has {
				absent = append(absent, k)
			}
		}
		result.Append(absent)
	}
	return result.Finish(), nil
}
