package folded

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hicam/hicam/query/internal/ask"
)

// terms are a question's filters and groups.
type terms struct {
	where []ask.Matcher
	by    []string
	tags  []string // of both, sorted
}

func newTerms(where []ask.Matcher, by []string) terms {
	t := terms{by: by, tags: slices.Clone(by)}
	for _, m := range where {
		if m.Op != ask.Regexp || m.Value != ".*" { // which passes everything
			t.where = append(t.where, m)
			t.tags = append(t.tags, m.Tag)
		}
	}
	slices.Sort(t.tags)
	t.tags = slices.Compact(t.tags)
	return t
}

// A doubt selects series that the terms on some tags cannot place.
type doubt struct {
	tags  []string
	where []ask.Matcher
}

// doubts returns those of a range in which the given tags have folded values. No
// series is in two doubts about one tag, so their amounts add up.
func (t terms) doubts(foldedTags []string) (doubts []doubt) {
	loosened := slices.Clone(t.where)
	for i, m := range t.where {
		if slices.Contains(foldedTags, m.Tag) {
			loosened[i] = loosen(m)
		}
	}
	for _, tag := range t.tags {
		if pattern := t.doubtful(tag); pattern != "" && slices.Contains(foldedTags, tag) {
			where := append(slices.Clone(loosened), ask.Matcher{Tag: tag, Op: ask.Regexp, Value: pattern})
			for i, m := range t.where {
				// Only folded values are wanted of this tag, and a pattern for those alone is much the quicker.
				if m.Tag == tag && where[i] != m {
					where[i].Value = undecided(m)
				}
			}
			doubts = append(doubts, doubt{[]string{tag}, where})
		}
	}
	for _, row := range strippedRows {
		if dropped := t.droppedFrom(row); len(dropped) > 0 && slices.Contains(foldedTags, row[0].Tag) {
			where := slices.DeleteFunc(slices.Clone(loosened), func(m ask.Matcher) bool { return slices.Contains(dropped, m.Tag) })
			for _, tag := range dropped {
				where = append(where, ask.OneOf(tag, ""))
			}
			doubts = append(doubts, doubt{dropped, append(where, row...)})
		}
	}
	return doubts
}

// strippedRows select the overflow rows that have lost tags altogether, as a reducer
// makes them when folding values does not help. The first matcher is on a folded tag.
var strippedRows = [][]ask.Matcher{
	{ask.OneOf("dataset", ask.Other), ask.OneOf("path", ask.Other)},
	{ask.OneOf("host", ask.Other), ask.OneOf("path", "")},
}

// keptTags are those that a stripped row still has.
var keptTags = []string{"app", "user", "owner", "op", "zone", "src_zone", "dst_zone", "cross_zone"}

// droppedFrom returns the tags of the terms that a kind of stripped row lacks.
func (t terms) droppedFrom(row []ask.Matcher) []string {
	return slices.DeleteFunc(slices.Clone(t.tags), func(tag string) bool {
		return slices.Contains(keptTags, tag) || slices.ContainsFunc(row, func(m ask.Matcher) bool { return m.Tag == tag })
	})
}

// tagsToCheck returns the tags of which doubts must know whether they have folded values.
func (t terms) tagsToCheck() []string {
	tags := slices.DeleteFunc(slices.Clone(t.tags), func(tag string) bool { return t.doubtful(tag) == "" })
	for _, row := range strippedRows {
		if len(t.droppedFrom(row)) > 0 {
			tags = append(tags, row[0].Tag)
		}
	}
	return tags
}

var (
	other     = regexp.QuoteMeta(ask.Other)
	anyFolded = "(?:.*/)?" + other
)

// doubtful returns a pattern for the folded values of a tag that the terms cannot place, or "" if there are none.
func (t terms) doubtful(tag string) string {
	if slices.Contains(t.by, tag) {
		return anyFolded
	}
	var patterns []string
	for _, m := range t.where {
		if m.Tag == tag && undecided(m) != "" {
			patterns = append(patterns, undecided(m))
		}
	}
	return strings.Join(patterns, "|")
}

// undecided returns a pattern for the folded values that may stand for one that m names, or "" if there are none.
// For path=gs://lake/trips, those are (other) and gs://lake/(other), but not hdfs://nn1/(other).
func undecided(m ask.Matcher) string {
	prefix, whole := strings.ToValidUTF8(m.Value, "\uFFFD"), true
	if m.Op == ask.Regexp || m.Op == ask.NotRegexp {
		re, err := regexp.Compile(m.Value)
		if err != nil || m.Value == ".+" || m.Value == ".*" {
			return "" // a store refuses the first, and the others ask at most whether there is a value
		}
		prefix, whole = re.LiteralPrefix()
	}
	if whole && (prefix == "" || ask.IsFolded(prefix)) {
		return ""
	}
	// A client's folded path keeps its store, which ends at the third slash.
	parts := strings.SplitN(prefix, "/", 4)
	switch {
	case len(parts) == 4 || len(parts) == 3 && whole:
		return "(?:" + regexp.QuoteMeta(strings.Join(parts[:3], "/")) + "/)?" + other
	case whole:
		return other
	}
	return "(?:" + regexp.QuoteMeta(prefix) + ".*/)?" + other
}

// loosen lets a filter pass the folded values that it cannot decide. One that leaves out
// what it names passes them as it is, unless it names them too.
func loosen(m ask.Matcher) ask.Matcher {
	pattern := undecided(m)
	switch {
	case pattern != "" && m.Op == ask.Equal:
		return ask.Matcher{Tag: m.Tag, Op: ask.Regexp, Value: regexp.QuoteMeta(strings.ToValidUTF8(m.Value, "\uFFFD")) + "|" + pattern}
	case pattern != "" && m.Op == ask.Regexp:
		return ask.Matcher{Tag: m.Tag, Op: ask.Regexp, Value: "(?:" + m.Value + ")|" + pattern}
	}
	return m
}
