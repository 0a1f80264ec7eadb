package store

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// The catalogue is a table, which may have millions of names, and memory holds only what was
// recently looked up in it. No commit has to correct that: metrics' ids and epochs only rise,
// so a result remembers how far the store had come, and the next lookup reads just what has
// been added since. If fs.bytes was looked up when the last id was 1,000, and that is now
// 1,020, only 20 names are compared. Deletions and roll-ups empty the caches.
type catalogue struct {
	mu   sync.Mutex
	view catalogueView
}

// A catalogueView must be taken before the transaction that it is used with begins.
type catalogueView struct {
	lastID, epoch int64 // of the latest commit
	searches      *cache[search, searchResult]
	extents       *cache[int64, knownExtent]
}

func (c *catalogue) current() catalogueView {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.view
}

func (c *catalogue) advance(committed state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view.lastID, c.view.epoch = committed.Metrics, committed.Epoch
}

// forgetMetrics empties all caches of the catalogue. The caller holds s.writing.
func (s *Store) forgetMetrics() {
	s.written = newCache[metricKey, *metric](s.MemoryBytes / 32)
	s.catalogue.mu.Lock()
	defer s.catalogue.mu.Unlock()
	s.catalogue.view.searches = newCache[search, searchResult](s.MemoryBytes / 128)
	s.catalogue.view.extents = newCache[int64, knownExtent](s.MemoryBytes / 64)
}

// One name may be used for several kinds, which are then different metrics.
type metricKey struct {
	name string
	kind wire.Kind
}

type entry struct {
	metricKey
	id int64
}

// entryBytes is about what an entry of any of the caches takes, besides its text.
const entryBytes = 128

// A search is for one name or, if loose, for those of which it is the ask.Loose form.
type search struct {
	name  string
	loose bool
}

type searchResult struct {
	entries []entry
	lastID  int64
}

// find returns the entries that a search matches, by id. The caller must not change them.
func (v catalogueView) find(ctx context.Context, db querier, s search) ([]entry, error) {
	result := v.searches.get(s)
	if result.lastID < v.lastID {
		test := "name = " + textSQL(s.name)
		if s.loose {
			// In a pattern, "_" is any one character.
			test = fmt.Sprintf("length(name) = %d AND name ILIKE %s", len(s.name), textSQL(s.name))
		}
		entries := slices.Clone(result.entries)
		err := v.scan(ctx, db, result.lastID, test, func(e entry) bool {
			if !s.loose || ask.Loose(e.name) == s.name {
				entries = append(entries, e)
			}
			return len(entries) <= ask.MaxMetrics
		})
		if err != nil {
			return nil, err
		}
		if len(entries) > ask.MaxMetrics {
			return nil, ask.Errorf(ask.ErrLimit, "more than %d metrics have a name like %.80q", ask.MaxMetrics, s.name)
		}
		result = searchResult{entries, v.lastID}
	}
	v.searches.put(s, result, int64((1+len(result.entries))*(entryBytes+len(s.name))))
	return result.entries, nil
}

// scan visits the entries after an id that pass a test in SQL, by id, until visit returns false.
func (v catalogueView) scan(ctx context.Context, db querier, afterID int64, test string, visit func(entry) bool) error {
	// The driver holds a whole result, outside DuckDB's limit, so a result is kept small.
	const pageIDs = 32 << 10
	var e entry
	for more := true; more && afterID < v.lastID; afterID += pageIDs {
		// A metric's own row has the place -1.
		query := fmt.Sprintf("SELECT metric, name, kind FROM catalogue WHERE metric > %d AND metric <= %d AND place < 0 AND %s ORDER BY metric",
			afterID, min(afterID+pageIDs, v.lastID), test)
		if err := eachRow(ctx, db, query, []any{&e.id, &e.name, &e.kind}, func() { more = more && visit(e) }); err != nil {
			return err
		}
	}
	return nil
}

// textSQL is an expression for valid UTF-8, in which no character of it has a meaning.
func textSQL(text string) string {
	return "decode(unhex('" + hex.EncodeToString([]byte(strings.ToValidUTF8(text, "\uFFFD"))) + "'))"
}

// A knownExtent is the time that a metric's rows span, but for any added in this epoch or later.
type knownExtent struct {
	span
	found bool
	epoch int64
}

// findExtents returns the extents of some metrics, whose ids are sorted.
func (v catalogueView) findExtents(ctx context.Context, db querier, ids []int64) (map[int64]knownExtent, error) {
	extents, since := make(map[int64]knownExtent, len(ids)), v.epoch
	for _, id := range ids {
		extents[id] = v.extents.get(id)
		since = min(since, extents[id].epoch)
	}
	var id int64
	var added span
	query := fmt.Sprintf("SELECT metric, min(start), max(stop) FROM spans WHERE epoch >= %d AND %s GROUP BY metric", since, idsSQL("metric", ids))
	err := eachRow(ctx, db, query, []any{&id, &added.start, &added.stop}, func() {
		if known := extents[id]; known.found {
			added = span{min(added.start, known.start), max(added.stop, known.stop)}
		}
		extents[id] = knownExtent{span: added, found: true}
	})
	if err != nil {
		return nil, err
	}
	for id, extent := range extents {
		extent.epoch = v.epoch
		v.extents.put(id, extent, entryBytes)
	}
	return extents, nil
}
