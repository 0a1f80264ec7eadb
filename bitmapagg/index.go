package bitmapagg

import (
	"fmt"
	"math"

	"github.com/hicam/hicam/bitmapagg/internal/block"
	"github.com/hicam/hicam/bitmapagg/internal/keyset"
	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// An Index is for many lookups in a [Stored]. It remembers the layout of what it has read, so
// that a lookup nearby reads a few KiB. It grows to about 1% of the partial's size, finds
// only the damage where it looks, and is safe for concurrent use.
type Index struct {
	stored *Stored
	index  *partial.Index
}

// Index returns a new index, which has read nothing yet.
func (s *Stored) Index() *Index { return &Index{s, partial.NewIndex(s.file)} }

// Contains is as [Stored.Contains].
func (x *Index) Contains(id string) (found bool, err error) {
	k, err := textKey(x.stored.typ, id)
	switch {
	case err != nil:
		return false, err
	case x.stored.typ == UUID:
		found, err = (&partial.Seeker[block.Wide]{Index: x.index}).Has(k)
	default:
		found, err = (&partial.Seeker[block.Narrow]{Index: x.index}).Has(block.Narrow{k[0]})
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", x.stored.name, err)
	}
	return found, nil
}

// Missing returns, as a new set, those of ids that the partial lacks. Unlike a [Difference] it
// reads only where they would be, so its time grows with their number and not with the partial's
// size. Sets of different types are an error.
func (x *Index) Missing(ids *Set) (_ *Set, err error) {
	result := &Set{typ: x.stored.typ}
	switch {
	case ids.typ != result.typ:
		err = mismatch("subtract", ids.typ, result.typ)
	case ids.typ == UUID:
		result.wide, err = missing(x.index, ids.wide)
	default:
		result.narrow, err = missing(x.index, ids.narrow)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", x.stored.name, err)
	}
	return result, nil
}

func missing[K block.Key](index *partial.Index, ids *keyset.Set[K]) (*keyset.Set[K], error) {
	var (
		result keyset.Loader[K]
		absent []K
	)
	seeker := &partial.Seeker[K]{Index: index}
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
