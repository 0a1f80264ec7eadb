package store

import (
	"fmt"
	"slices"
	"strings"
)

// A metric knows each of its tags by a number, its place, so users' tags never name
// anything in SQL. These have the same place in every metric; any other takes the next one.
//
// The tags of one column share an id, as DuckDB's work on a row grows with its
// columns. Those that go together, or have few values, are therefore in one.
var usualTags = []usualTag{
	{"app", 0},
	{"path", 1},
	{"dataset", 2},
	{"user", 3}, {"owner", 3}, {"engine", 3}, {"zone", 3},
	{"op", 4}, {"src_zone", 4}, {"dst_zone", 4}, {"cross_zone", 4}, {"call", 4},
}

type usualTag struct {
	name   string
	column int
}

const (
	tagColumns  = 6
	otherColumn = tagColumns - 1 // has all other tags
)

func columnOf(place int32) int {
	if int(place) < len(usualTags) {
		return usualTags[place].column
	}
	return otherColumn
}

func (m *metric) freePlace(tag string) int32 {
	if place := slices.IndexFunc(usualTags, func(u usualTag) bool { return u.name == tag }); place >= 0 {
		return int32(place)
	}
	return int32(len(usualTags) + len(m.places))
}

// eachColumn joins what format makes of each tag column's number.
func eachColumn(format string) string {
	parts := make([]string, tagColumns)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ", ")
}
