package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

const metricName = "fs.bytes"

type quota struct{ *config.Quota }

func (q quota) check(ctx context.Context, c *check, firing []map[string]string) (findings, error) {
	span := q.Span()
	if span == 0 {
		// A period is watched until its last bytes have come.
		from, to := calendarPeriod(q.Period, c.settled.In(c.config.Location()))
		over, err := q.exceeded(ctx, c, from, to, new(big.Int))
		found := findings{over: over}
		err = cmp.Or(err, q.allowForFolded(ctx, c, &found, firing, from, to))
		return found, err
	}
	found, err := q.checkSliding(ctx, c, firing, span)
	err = cmp.Or(err, q.allowForFolded(ctx, c, &found, firing, c.settled.Add(-span), c.now))
	return found, err
}

func (q quota) checkSliding(ctx context.Context, c *check, firing []map[string]string, span time.Duration) (findings, error) {
	over, err := q.exceeded(ctx, c, c.now.Add(-span), c.now, new(big.Int))
	if err != nil || len(firing) == 0 {
		return findings{over: over}, err
	}
	// Old bytes leave the span at once and new ones come late, so a steady sum
	// would flap. What fires already is judged with the late part added on.
	held := map[string]bool{}
	for _, tags := range firing {
		held[tags[q.Per]] = true
	}
	for _, e := range over {
		delete(held, e.tags[q.Per])
	}
	if len(held) > 0 {
		var longer []excess
		longer, err = q.exceeded(ctx, c, c.settled.Add(-span), c.now, new(big.Int))
		over = append(over, slices.DeleteFunc(longer, func(e excess) bool { return !held[e.tags[q.Per]] })...)
	}
	return findings{over: over, lossy: c.lostSince(c.settled.Add(-span))}, err
}

func calendarPeriod(period string, at time.Time) (from, to time.Time) {
	year, month, day := at.Date()
	months, days := 0, 1
	switch period {
	case "week":
		day, days = day-(int(at.Weekday())+6)%7, 7
	case "month":
		day, months, days = 1, 1, 0
	}
	return ask.StartOfDay(year, month, day, at.Location()), ask.StartOfDay(year, month+time.Month(months), day+days, at.Location())
}

func (q quota) where() (where []ask.Matcher) {
	for _, tag := range slices.Sorted(maps.Keys(q.Where)) {
		where = append(where, fits(tag, q.Where[tag]))
	}
	return where
}

// exceeded returns the subjects that are over their limit, with so many extra bytes each.
func (q quota) exceeded(ctx context.Context, c *check, from, to time.Time, extra *big.Int) (over []excess, err error) {
	for _, t := range q.tiers() {
		question := store.Question{Name: metricName, Kind: wire.KindCounter, Where: slices.Concat(q.where(), t.where), By: []string{q.Per}, From: from, To: to}
		if t.pattern != "" {
			question.Top = min(maxPerRule+1, c.config.Query.MaxRows)
		}
		answer, failure := c.store.Ask(ctx, question)
		if failure != nil {
			return over, errors.Join(err, failure)
		}
		before := len(over)
		for _, row := range answer.Rows {
			limit := q.limit(cmp.Or(t.pattern, row.Tags[q.Per]))
			if exceeds(new(big.Int).Add(row.Value, extra), limit) {
				over = append(over, q.excess(row, limit))
			}
		}
		if question.Top > 0 && len(over)-before == question.Top {
			err = errTooMany
		}
	}
	return over, err
}

// tier is the subjects that one question is about. Those of a pattern share a
// limit, so the largest few tell all, however many there are.
type tier struct {
	pattern string // "" for all that are named outright
	where   []ask.Matcher
}

func (q quota) tiers() (tiers []tier) {
	var taken, patterns []string
	for _, key := range slices.Sorted(maps.Keys(q.Limits)) {
		if !strings.Contains(key, "*") {
			taken = append(taken, key)
		} else if key != "*" {
			patterns = append(patterns, key)
		}
	}
	if len(taken) > 0 {
		tiers = append(tiers, tier{where: []ask.Matcher{fits(q.Per, taken...)}})
	}
	// As elsewhere in the configuration, a name beats a pattern, and a longer pattern a shorter.
	slices.SortStableFunc(patterns, func(a, b string) int { return len(b) - len(a) })
	for _, pattern := range append(patterns, "*") {
		if q.limit(pattern) != config.Unlimited {
			others := fits(q.Per, append([]string{""}, taken...)...)
			others.Op = ask.NotRegexp
			tiers = append(tiers, tier{pattern, []ask.Matcher{fits(q.Per, pattern), others}})
		}
		taken = append(taken, pattern)
	}
	return tiers
}

func (q quota) limit(key string) config.ByteSize {
	return *cmp.Or(q.Limits[key], q.Limit, new(config.Unlimited))
}

// fits selects the series whose tag fits any of the configuration's patterns.
func fits(tag string, patterns ...string) ask.Matcher {
	if len(patterns) == 1 && patterns[0] != "" && !strings.Contains(patterns[0], "*") {
		return ask.Matcher{Tag: tag, Op: ask.Equal, Value: patterns[0]}
	}
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		parts := strings.Split(pattern, "*")
		for j := range parts {
			parts[j] = regexp.QuoteMeta(parts[j])
		}
		alternatives[i] = "(?:" + strings.Join(parts, ".*") + ")"
	}
	return ask.Matcher{Tag: tag, Op: ask.Regexp, Value: strings.Join(alternatives, "|")}
}

func (q quota) excess(row store.Row, limit config.ByteSize) excess {
	// Sizes are told in the kind of unit that the limit seems to be written in.
	size := func(n float64) string { return scaled(n, 1000, "B") }
	if limit%(1<<20) == 0 && limit%1e6 != 0 {
		size = func(n float64) string { return scaled(n, 1024, "B") }
	}
	when := cmp.Or(map[string]string{"day": "today", "week": "this week", "month": "this month"}[q.Period], "in the last "+q.Period)
	value, _ := row.Value.Float64()
	return excess{row.Tags, value, float64(limit), fmt.Sprintf("%s %s has moved %s %s; the quota is %s",
		strings.ToUpper(q.Per[:1])+q.Per[1:], row.Tags[q.Per], size(value), when, size(float64(limit)))}
}

// scaled writes n with a prefix of base 1000 or 1024, as 1.25 GB or 400 GiB.
func scaled(n, base float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	if base == 1024 {
		prefixes = []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	}
	for ; n >= base && len(prefixes) > 1; n /= base {
		prefixes = prefixes[1:]
	}
	return humanize.FtoaWithDigits(n, 2) + " " + prefixes[0] + unit
}
