package reducer

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sort"
)

const (
	// An app's folding after this many is the last resort, which bounds its series.
	maxFoldings = 8
	// maxFoldedTags is for one folding. Each of an app's metrics may have its own tag to blame.
	maxFoldedTags = 64
)

// seriesList is some of a group's series.
type seriesList struct {
	group  *group
	series []series
}

// chooseFolding returns the fewest tags, taking those with the most values first,
// whose folding would have halved the number of the series. If even the last
// resort would not, as when they differ in a billing tag or in their names, then
// folding would lose tags for nothing, and helps is false.
func chooseFolding(lists []seriesList, earlier []folding) (_ folding, helps bool) {
	total := 0
	for _, list := range lists {
		total += len(list.series)
	}
	halves := func(keys folding) bool {
		left := 0
		for _, list := range lists {
			left += list.countFolded(keys)
		}
		return left <= (total+1)/2
	}
	if !halves(nil) {
		return nil, false
	}
	if len(earlier) == maxFoldings {
		return nil, true
	}
	unavailable := slices.Concat(billingTags, slices.Concat(earlier...))
	keys := slices.DeleteFunc(keysByCardinality(lists), func(key string) bool { return slices.Contains(unavailable, key) })
	most := min(len(keys), maxFoldedTags)
	last := sort.Search(most, func(i int) bool { return halves(keys[:i+1]) })
	if last == most {
		return nil, len(keys) > 0
	}
	return slices.Clone(keys[:last+1]), true
}

// keysByCardinality lists the series' tag keys, from the most values to the fewest.
func keysByCardinality(lists []seriesList) []string {
	values := map[string]int{}
	for _, list := range lists {
		g := list.group
		seen, byID := map[uint64]struct{}{}, map[uint32]int{}
		for _, s := range list.series {
			for key, value := range g.tagIDs(s) {
				before := len(seen)
				seen[uint64(key)<<32|uint64(value)] = struct{}{}
				if len(seen) > before {
					byID[key]++
				}
			}
		}
		for id, n := range byID {
			key := string(g.strings.Key(id))
			values[key] = max(values[key], n)
		}
	}
	// Among equals the order is reversed, which puts path before its dataset.
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(b, a))
	})
}

// countFolded returns how many series a folding would leave. It tells them apart
// by a hash, which is exact enough to choose by.
func (list seriesList) countFolded(keys folding) int {
	g := list.group
	listed, lastResort := keys, len(keys) == 0
	if lastResort {
		listed = billingTags
	}
	var listedIDs []uint32
	for _, key := range listed {
		id, found := g.strings.Find([]byte(key))
		if found {
			listedIDs = append(listedIDs, id)
		}
	}
	left := map[uint64]struct{}{}
	for _, s := range list.series {
		schema, _ := g.schemaOf(s)
		head, _ := splitSchema(g.schemas.Key(schema))
		hash := seriesKey{uint64(head.window), uint64(head.name)<<16 | uint64(head.kind)<<8 | uint64(head.ids)}.hash()
		for key, value := range g.tagIDs(s) {
			switch isListed := slices.Contains(listedIDs, key); {
			case isListed == lastResort: // the tag is kept
				hash = seriesKey{hash, uint64(key)<<32 | uint64(value+1)}.hash()
			case isListed: // only its key is
				hash = seriesKey{hash, uint64(key) << 32}.hash()
			}
		}
		left[hash] = struct{}{}
	}
	return len(left)
}

// schemaHead is what a schema has before its tag keys; see group.
type schemaHead struct {
	kind, ids byte
	window    int64
	name      uint32
}

func splitSchema(schema []byte) (head schemaHead, keyIDs []byte) {
	window, n := binary.Varint(schema[2:])
	name, keyIDs := nextID(schema[2+n:])
	return schemaHead{schema[0], schema[1], window, name}, keyIDs
}

// schemaOf returns a series' schema, and the ids of the values in its context.
func (g *group) schemaOf(s series) (schema uint32, valueIDs []byte) {
	context, _ := s.key.parts()
	return nextID(g.contexts.Key(context))
}

// tagIDs yields the ids in g.strings of each tag's key and value.
func (g *group) tagIDs(s series) iter.Seq2[uint32, uint32] {
	return func(yield func(key, value uint32) bool) {
		_, own := s.key.parts()
		schema, valueIDs := g.schemaOf(s)
		_, keyIDs := splitSchema(g.schemas.Key(schema))
		for column := 0; len(keyIDs) > 0; column++ {
			var key, value uint32
			key, keyIDs = nextID(keyIDs)
			n := g.ownColumns[schema].index(column)
			if n >= 0 {
				value = own[n]
			} else {
				value, valueIDs = nextID(valueIDs)
			}
			if !yield(key, value) {
				return
			}
		}
	}
}
