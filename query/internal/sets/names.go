package sets

import (
	"cmp"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
)

// A nameIndex finds the sets of the current state by the ask.Loose form of their names.
type nameIndex map[string][]setID

// update adds a set or, unless it exists, removes it.
func (index nameIndex) update(id setID, exists bool) {
	key := ask.Loose(id.Name)
	switch listed := slices.Contains(index[key], id); {
	case exists && !listed:
		index[key] = append(index[key], id)
	case !exists && listed && len(index[key]) == 1:
		delete(index, key)
	case !exists && listed:
		index[key] = slices.DeleteFunc(index[key], func(other setID) bool { return other == id })
	}
}

// Empty reports whether there is no set at all.
func (s *Store) Empty() bool {
	st, _ := s.current()
	return len(st.Sets) == 0
}

// Similar lists the sets that have data and the same ask.Loose name, by name and id type.
func (s *Store) Similar(name string) []Metric {
	s.mu.Lock()
	st, ids := s.state, slices.Clone(s.names[ask.Loose(name)])
	s.mu.Unlock()
	return s.describe(st, slices.DeleteFunc(ids, func(id setID) bool { return !st.Sets[id].hasData() }))
}

// Metrics lists the sets that have data and that keep accepts, by name and id type. If there
// are more than ask.MaxMetrics, it lists those with the oldest data.
func (s *Store) Metrics(keep func(name string, ids bitmapagg.IDType) bool) (list []Metric, truncated bool) {
	st, _ := s.current()
	var ids []setID
	for id, t := range st.Sets {
		if t.hasData() && keep(id.Name, id.IDs) {
			ids = append(ids, id)
		}
	}
	if len(ids) <= ask.MaxMetrics {
		return s.describe(st, ids), false
	}
	slices.SortFunc(ids, func(a, b setID) int { return cmp.Or(cmp.Compare(st.Sets[a].first, st.Sets[b].first), compareIDs(a, b)) })
	return s.describe(st, ids[:ask.MaxMetrics]), true
}

func (s *Store) describe(st *state, ids []setID) []Metric {
	slices.SortFunc(ids, compareIDs)
	zone := s.opts.Config().Location()
	var list []Metric
	for _, id := range ids {
		t := st.Sets[id]
		list = append(list, Metric{id.Name, id.IDs, slices.Clip(t.Tags), t.first.start(zone), t.end.start(zone)})
	}
	return list
}

func compareIDs(a, b setID) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.IDs, b.IDs))
}
