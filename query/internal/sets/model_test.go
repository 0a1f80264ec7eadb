package sets

import (
	"maps"
	"slices"
	"time"
)

// The model keeps all that it is told, and works out each answer from the start.
type model struct {
	facts        []fact
	replacements []fact // without members
	windows      []fact
}

type fact struct {
	day      string
	window   time.Time
	tags     tags
	revision int64 // 0 unless it is an import
	members  []int
}

func hasTags(all, some tags) bool {
	for key, value := range some {
		if all[key] != value {
			return false
		}
	}
	return true
}

// days returns what counts from first up to end.
func (m *model) days(first, end string) []fact {
	return slices.DeleteFunc(slices.Clone(m.facts), func(f fact) bool {
		return f.day < first || f.day >= end || slices.ContainsFunc(m.replacements, func(r fact) bool {
			return r.day == f.day && r.revision > f.revision && hasTags(f.tags, r.tags)
		})
	})
}

func (m *model) since(from time.Time) []fact {
	return slices.DeleteFunc(slices.Clone(m.windows), func(f fact) bool { return !f.window.Add(time.Minute).After(from) })
}

func (m *model) forget(oldest string) {
	old := func(f fact) bool { return f.day < oldest }
	m.facts, m.replacements = slices.DeleteFunc(m.facts, old), slices.DeleteFunc(m.replacements, old)
}

func membersOf(facts []fact, keep func(tags) bool) map[int]bool {
	members := map[int]bool{}
	for _, f := range facts {
		if keep(f.tags) {
			for _, n := range f.members {
				members[n] = true
			}
		}
	}
	return members
}

func only(all tags, keys []string) tags {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return kept
}

// periodStart is the calendar, worked out in another way than Period.around.
func periodStart(p Period, date string) string {
	for t := instant(date + "T00:00:00Z"); ; t = t.AddDate(0, 0, -1) {
		if p == Day || p == Week && t.Weekday() == time.Monday || t.Day() == 1 && (p == Month || p == Quarter && t.Month()%3 == 1) {
			return t.Format(time.DateOnly)
		}
	}
}

func nextPeriod(p Period, date string) string {
	for {
		if date = addDays(date, 1); periodStart(p, date) == date {
			return date
		}
	}
}

func addDays(date string, n int) string {
	return instant(date+"T00:00:00Z").AddDate(0, 0, n).Format(time.DateOnly)
}
