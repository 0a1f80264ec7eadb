package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/store"
	"github.com/hicam/hicam/wire"
)

type link struct{ *config.LinkLimit }

// check looks at the last span that has stopped filling, and at every later one.
// A flood so fires before its windows close, and windows that are still half
// empty resolve nothing.
func (l link) check(ctx context.Context, c *check, _ []map[string]string) (findings, error) {
	step, over := time.Duration(c.config.Alerts.ReportInterval), time.Duration(l.Over)
	from := c.settled.Truncate(step).Add(-over)
	answer, err := c.store.Ask(ctx, store.Question{
		Name: metricName, Kind: wire.KindCounter, By: []string{"src_zone", "dst_zone"},
		Where: []ask.Matcher{fits("src_zone", l.From), fits("dst_zone", l.To)},
		From:  from, To: c.now, Step: step,
	})
	if err != nil {
		return findings{}, err
	}
	// The store's steps are longer than ours if its windows are.
	width := max(1, int(over/answer.Step))
	steps := max(width, int(answer.To.Sub(answer.From)/answer.Step)+1)
	var links [][2]string
	bytes := map[[2]string][]float64{}
	for _, row := range answer.Rows {
		ends := [2]string{row.Tags["src_zone"], row.Tags["dst_zone"]}
		if ends[0] == ends[1] || !isZone(ends[0], l.From) || !isZone(ends[1], l.To) {
			continue
		}
		if bytes[ends] == nil {
			links, bytes[ends] = append(links, ends), make([]float64, steps)
		}
		value, _ := row.Value.Float64()
		bytes[ends][row.Time.Sub(answer.From)/answer.Step] += value
	}
	found, span := findings{lossy: c.lostSince(from)}, time.Duration(width)*answer.Step
	for _, ends := range links {
		if rate := slices.Max(slidingSums(bytes[ends], width)) / span.Seconds(); rate > float64(l.Rate) {
			found.over = append(found.over, excess{
				map[string]string{"src_zone": ends[0], "dst_zone": ends[1]}, rate, float64(l.Rate),
				fmt.Sprintf("%s → %s carries %s (%s) over %v; the limit is %s", ends[0], ends[1],
					bitRate(rate), scaled(rate, 1000, "B/s"), config.Duration(span), bitRate(float64(l.Rate))),
			})
		}
	}
	return found, nil
}

// isZone keeps a pattern from taking all that is unmapped for one end of a link.
func isZone(zone, pattern string) bool { return zone != "" && (zone != "unknown" || zone == pattern) }

func slidingSums(values []float64, width int) []float64 {
	sums := make([]float64, len(values)-width+1)
	for i := range sums {
		for _, v := range values[i : i+width] {
			sums[i] += v
		}
	}
	return sums
}

func bitRate(bytesPerSecond float64) string { return scaled(8*bytesPerSecond, 1000, "bit/s") }
