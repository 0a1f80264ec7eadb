package prom

import (
	"maps"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/hicam/hicam/query/internal/budget"
)

const (
	nameLabel  = "__name__"
	boundLabel = "le"
)

// labels are interned by an evaluation, so that equal ones are one pointer.
type labels struct {
	values map[string]string // none is empty
	key    string
}

func compareLabels(a, b *labels) int { return strings.Compare(a.key, b.key) }

func (l *labels) clone() map[string]string { return maps.Clone(l.values) }

// labelsBytes is about what a series takes in the maps that have it for a key.
const labelsBytes = 128

// noLabels stands for all series of an evaluation that has run out of memory.
var noLabels = &labels{values: map[string]string{}}

// intern keeps values, which the caller must not change afterwards.
func (e *evaluation) intern(values map[string]string) *labels {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// Values are UTF-8, which has no byte ff. The zero sorts "a" before "ab".
		key.WriteString(name + "\x00\xff" + values[name] + "\x00\xff")
	}
	l := e.interned[key.String()]
	if l == nil {
		// The text is in the values and in the key, which has room to spare.
		if !e.reserve(labelsBytes + budget.MapBytes(len(values)) + int64(key.Len()+key.Cap())) {
			return noLabels
		}
		l = &labels{values, key.String()}
		e.interned[l.key] = l
	}
	return l
}

// rewriter applies change once for each series, however many steps it has.
func (e *evaluation) rewriter(change func(values map[string]string)) func(*labels) *labels {
	done := map[*labels]*labels{}
	return func(l *labels) *labels {
		result := done[l]
		if result == nil {
			values := l.clone()
			change(values)
			result = e.intern(values)
			done[l] = result
		}
		return result
	}
}

// A grouping is by, without, on or ignoring. The zero value keeps no label.
type grouping struct {
	names   []string
	without bool
}

// allButName keeps series apart as a function of them does.
var allButName = grouping{without: true}

func groupingOf(m metricsql.ModifierExpr) grouping {
	return grouping{m.Args, m.Op == "without" || m.Op == "ignoring"}
}

func (g grouping) keeps(name string) bool {
	if g.without {
		return name != nameLabel && !slices.Contains(g.names, name)
	}
	return slices.Contains(g.names, name)
}

func (g grouping) trim(values map[string]string) {
	maps.DeleteFunc(values, func(name, _ string) bool { return !g.keeps(name) })
}
