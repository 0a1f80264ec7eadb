package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hicam/hicam/wire"
)

// eachColumn joins what format makes of the number of each column that the plan groups by.
func (p *plan) eachColumn(format string) string {
	var all strings.Builder
	for _, column := range p.columns {
		fmt.Fprintf(&all, format, column)
	}
	return all.String()
}

// placesIn returns the places of the grouping tags that are in a column.
func (p *plan) placesIn(column int) (places []int32) {
	for _, tag := range p.by {
		if columnOf(tag.place) == column {
			places = append(places, tag.place)
		}
	}
	return places
}

func numbersSQL[T int32 | int64](numbers []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func (p *plan) wordsSQL(places ...int32) string {
	return fmt.Sprintf("words WHERE place IN (%s) AND %s", numbersSQL(places), p.wordDays.overlapSQL())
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

// A shape says what tells a group's rows apart, and what is wanted of them.
type shape struct {
	step, bounds bool
	last         bool // the end of the latest window
	sample       int  // if not 0, only so many rows of each tier are read
}

// sumsSQL defines "sums", which has the groups. Of each column that tells them apart, it has the
// digest of the grouping tags (h0, ...), and any one id with those texts (t0, ...). The many rows
// are summed by id first, which is cheap.
func (p *plan) sumsSQL(s shape) string {
	measures := "sum(value) AS value"
	if s.last {
		measures += ", max(stop) AS stop"
	}
	if p.kind == wire.KindGauge {
		measures += ", min(low) AS low, max(high) AS high, sum(total) AS total"
	} else if s.bounds {
		measures += ", low, high"
	}
	byID, byText := measures+p.eachColumn(", t%d"), measures+p.eachColumn(", h%[1]d, min(t%[1]d) AS t%[1]d")
	if s.step {
		byID, byText = byID+", "+p.steps.numberSQL(p.stop)+" AS step", byText+", step"
	}
	var parts []string
	for _, t := range p.tiers {
		rows := p.rowsSQL(t)
		if s.sample > 0 {
			rows = fmt.Sprintf("(FROM %s LIMIT %d)", rows, s.sample)
		}
		parts = append(parts, fmt.Sprintf("SELECT %s FROM %s GROUP BY ALL", byID, rows))
	}
	sums := strings.Join(parts, " UNION ALL ")
	for _, column := range p.columns {
		places := p.placesIn(column)
		digests := "SELECT id, hash FROM " + p.wordsSQL(places...)
		if len(places) > 1 {
			digests = "SELECT id, bit_xor(hash) AS hash FROM " + p.wordsSQL(places...) + " GROUP BY id"
		}
		sums = fmt.Sprintf("SELECT g.*, coalesce(hash, 0::UHUGEINT) AS h%d FROM (%s) w RIGHT JOIN (%s) g ON w.id = g.t%[1]d", column, digests, sums)
	}
	return fmt.Sprintf("WITH sums AS MATERIALIZED (SELECT %s FROM (%s) GROUP BY ALL) ", byText, sums)
}

// narrow adds filters that the rows of some groups pass, and returns a join that leaves only those of the sums.
func (p *plan) narrow(groups []cell) string {
	digests := make([][tagColumns]digest, len(groups))
	for i, tag := range p.by {
		var hashes []string
		for g, c := range groups {
			hash, all := p.hash(tag.place, c.texts[i]), &digests[g][columnOf(tag.place)]
			hashes, *all = append(hashes, hash.sql()), all.with(hash)
		}
		if tag.place == p.placesIn(columnOf(tag.place))[0] { // one of each column is enough
			p.filters = append(p.filters, filter{place: tag.place, test: "hash IN (" + strings.Join(hashes, ", ") + ")", keepsAbsent: slices.Contains(hashes, digest{}.sql())})
		}
	}
	tuples := make([]string, len(groups))
	for g := range groups {
		for _, column := range p.columns {
			tuples[g] += ", " + digests[g][column].sql()
		}
		tuples[g] = "(" + tuples[g][2:] + ")"
	}
	return fmt.Sprintf("SEMI JOIN (VALUES %s) wanted(%s) USING (%[2]s)", strings.Join(tuples, ", "), p.eachColumn(", h%d")[2:])
}
