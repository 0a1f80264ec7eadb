package store

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// maxTerms bounds the tags that a question groups by, and its matchers.
const maxTerms = 2 * wire.MaxTags

// A plan is a question in the terms of the tables. Of users' text, only
// regular expressions reach DuckDB, as parameters.
type plan struct {
	cover
	identity
	metric   int64
	kind     wire.Kind
	by       []placedTag // by name
	columns  []int       // those that have any of by
	filters  []filter
	patterns []any
	wordDays span // touches the days of all the words that it needs
}

type placedTag struct {
	name  string
	place int32
}

// A filter keeps the rows whose word at a place passes a test. One that has to
// keep the rows without the tag drops the others instead.
type filter struct {
	place       int32
	test        string
	keepsAbsent bool
	isEqual     bool
}

func (p *plan) setTags(q Question, places map[string]int32) error {
	tags := slices.Sorted(maps.Keys(places))
	named := slices.Clone(q.By)
	for _, m := range q.Where {
		named = append(named, m.Tag)
	}
	for _, tag := range named {
		if _, ok := places[tag]; !ok && !q.Lenient {
			return ask.Errorf(ask.ErrUnknown, "%q has no tag %q; it has %s", q.Name, tag, listTags(tags))
		}
	}
	for _, tag := range tags {
		if slices.Contains(q.By, tag) != q.Without {
			p.by = append(p.by, placedTag{tag, places[tag]})
			if column := columnOf(places[tag]); !slices.Contains(p.columns, column) {
				p.columns = append(p.columns, column)
			}
		}
	}
	if len(p.by) > maxTerms || len(q.Where) > maxTerms {
		return ask.Errorf(ask.ErrLimit, "the question groups by %d tags and has %d matchers, and the limit of each is %d", len(p.by), len(q.Where), maxTerms)
	}
	for _, m := range q.Where {
		if err := p.addMatcher(m, places); err != nil {
			return err
		}
	}
	return nil
}

func listTags(tags []string) string {
	const most = 30
	switch {
	case len(tags) == 0:
		return "none"
	case len(tags) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(tags[:most], ", "), len(tags)-most)
	}
	return strings.Join(tags, ", ")
}

func (p *plan) addMatcher(m ask.Matcher, places map[string]int32) error {
	if !slices.Contains([]ask.Op{ask.Equal, ask.NotEqual, ask.Regexp, ask.NotRegexp}, m.Op) {
		return ask.Errorf(ask.ErrInvalid, "tag %q: %q is not one of =, !=, =~ and !~", m.Tag, m.Op)
	}
	matches, err := m.Compile()
	if err != nil {
		return err
	}
	place, known := places[m.Tag]
	f := filter{place: place, keepsAbsent: matches("")}
	switch {
	case !known:
		if !f.keepsAbsent {
			p.tiers = nil
		}
		return nil
	case m.Op == ask.Regexp && m.Value == ".*": // Grafana's "All"
		return nil
	case m.Op == ask.Equal || m.Op == ask.NotEqual:
		f.test = "hash = " + p.hash(place, m.Value).sql()
		f.isEqual = m.Op == ask.Equal && m.Value != ""
	default:
		// Go's own spelling of it has nothing that DuckDB's RE2 reads otherwise.
		re, err := syntax.Parse(m.Value, syntax.Perl|syntax.DotNL)
		if err != nil {
			return ask.Errorf(ask.ErrInvalid, "tag %q: %v", m.Tag, err)
		}
		p.patterns = append(p.patterns, re.String())
		f.test = fmt.Sprintf("regexp_full_match(text, $%d)", len(p.patterns))
		if suffix := literalSuffix(re); suffix != "" { // ten times as quick to test
			p.patterns = append(p.patterns, suffix)
			f.test = fmt.Sprintf("CASE WHEN suffix(text, $%d) THEN %s ELSE false END", len(p.patterns), f.test)
		}
	}
	if m.Op == ask.NotEqual || m.Op == ask.NotRegexp {
		f.test = "NOT " + f.test
	}
	p.filters = append(p.filters, f)
	return nil
}

// literalSuffix returns a text with which every match ends, or "".
func literalSuffix(re *syntax.Regexp) string {
	if re.Op == syntax.OpConcat {
		re = re.Sub[len(re.Sub)-1]
	}
	if re.Op != syntax.OpLiteral || re.Flags&syntax.FoldCase != 0 {
		return ""
	}
	return string(re.Rune)
}
