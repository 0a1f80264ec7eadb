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

// maxJoins bounds the tags that a question groups by, and its matchers.
const maxJoins = 2 * wire.MaxTags

// A plan is a question in the terms of the tables. Of users' text, only
// regular expressions reach DuckDB, as parameters.
type plan struct {
	cover
	identity
	metric   int64
	kind     wire.Kind
	by       []placedTag
	filters  []filter
	patterns []any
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
		}
	}
	if len(p.by) > maxJoins || len(q.Where) > maxJoins {
		return ask.Errorf(ask.ErrLimit, "the question groups by %d tags and has %d matchers, and the limit of each is %d", len(p.by), len(q.Where), maxJoins)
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
		f.test = "hash = " + p.hashSQL(m.Value)
	default:
		// Go's own spelling of it has nothing that DuckDB's RE2 reads otherwise.
		re, err := syntax.Parse(m.Value, syntax.Perl|syntax.DotNL)
		if err != nil {
			return ask.Errorf(ask.ErrInvalid, "tag %q: %v", m.Tag, err)
		}
		p.patterns = append(p.patterns, re.String())
		f.test = fmt.Sprintf("regexp_full_match(text, $%d)", len(p.patterns))
	}
	if m.Op == ask.NotEqual || m.Op == ask.NotRegexp {
		f.test = "NOT " + f.test
	}
	p.filters = append(p.filters, f)
	return nil
}

func (p *plan) hashSQL(text string) string {
	if text == "" {
		return noHash
	}
	return fmt.Sprintf("'%x'::UUID", p.hash(text).Bytes())
}

const noHash = "'00000000000000000000000000000000'::UUID"

// narrow leaves only the rows of some groups, and returns the test of their hashes.
func (p *plan) narrow(groups [][]string) string {
	tuples := make([]string, len(groups))
	for i, tag := range p.by {
		var hashes []string
		for g, texts := range groups {
			hashes = append(hashes, p.hashSQL(texts[i]))
			tuples[g] += ", " + hashes[g]
		}
		p.filters = append(p.filters, filter{tag.place, "hash IN (" + strings.Join(hashes, ", ") + ")", slices.Contains(hashes, noHash)})
	}
	return fmt.Sprintf("SEMI JOIN (VALUES (0%s)) wanted(n%s) USING (%s)",
		strings.Join(tuples, "), (0"), p.eachTag(", h%[1]d"), p.eachTag(", h%[1]d")[2:])
}

// eachTag joins what format makes of each grouping tag's index and column.
func (p *plan) eachTag(format string) string {
	var all strings.Builder
	for i, tag := range p.by {
		fmt.Fprintf(&all, format, i, columnOf(tag.place))
	}
	return all.String()
}

func (p *plan) wordsSQL(place int32) string {
	return fmt.Sprintf("words WHERE place = %d AND %s", place, p.overlapSQL())
}

// rowsSQL selects the rows of one tier that the question is about.
func (p *plan) rowsSQL(t tier) string {
	rows := fmt.Sprintf("(FROM %s WHERE metric = %d AND %s)", t, p.metric, p.startSQL())
	for i, f := range p.filters {
		join, test := "SEMI", f.test
		if f.keepsAbsent {
			join, test = "ANTI", "NOT "+f.test
		}
		rows += fmt.Sprintf(" %s JOIN (SELECT id FROM %s AND %s) f%d ON t%d = f%[4]d.id", join, p.wordsSQL(f.place), test, i, columnOf(f.place))
	}
	return rows
}

// A shape says what tells a group's rows apart, and how the rest of them merges.
type shape struct {
	step, bounds bool
	last         bool // whether the end of the latest window is wanted
	sample       int  // if not 0, only so many rows of each tier are read
}

// sumsSQL defines "sums", which has a row for each text of the grouping tags, with its hash
// (h0, ...) and any one of its ids (id0, ...). The many rows are first summed by id, which is cheap.
func (p *plan) sumsSQL(s shape) string {
	step, measures := "0", "sum(value) AS value"
	if s.step {
		step = p.stepSQL()
	}
	if s.last {
		measures += ", max(stop) AS stop"
	}
	if p.kind == wire.KindGauge {
		measures += ", min(low) AS low, max(high) AS high, sum(total) AS total"
	} else if s.bounds {
		measures += ", low, high"
	}
	var parts []string
	for _, t := range p.tiers {
		rows := p.rowsSQL(t)
		if s.sample > 0 {
			rows = fmt.Sprintf("(FROM %s LIMIT %d)", rows, s.sample)
		}
		parts = append(parts, fmt.Sprintf("SELECT %s AS step, %s%s FROM %s GROUP BY ALL", step, measures, p.eachTag(", t%[2]d AS id%[1]d"), rows))
	}
	sums := strings.Join(parts, " UNION ALL ")
	for i, tag := range p.by {
		sums = fmt.Sprintf("SELECT g.*, coalesce(hash, %s) AS h%d FROM (SELECT id, hash FROM %s) w RIGHT JOIN (%s) g ON w.id = g.id%[2]d",
			noHash, i, p.wordsSQL(tag.place), sums)
	}
	return fmt.Sprintf("WITH sums AS MATERIALIZED (SELECT step, %s%s FROM (%s) GROUP BY ALL) ", measures, p.eachTag(", h%[1]d, min(id%[1]d) AS id%[1]d"), sums)
}
