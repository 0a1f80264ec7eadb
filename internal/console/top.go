package console

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
)

// Print writes the view once, in full and as plain text.
func (t Top) Print(ctx context.Context, out io.Writer) error {
	m, err := t.fetch(ctx)
	if err != nil {
		return visibleError(err)
	}
	lines := slices.Concat([]string{t.title()}, m.summary(), doubts(m.Completeness))
	if m.showsLinks(t) {
		lines = slices.Concat(lines, []string{""}, m.linkTable(len(m.links), 0))
	}
	if len(m.top) > 0 {
		lines = slices.Concat(lines, []string{""}, m.table(t.tags(), 0))
	}
	_, err = io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}

func (t Top) title() string {
	title := fmt.Sprintf("Bytes by %s, last %s", strings.Join(t.By, ", "), t.Last)
	if where := t.filters(); len(where) > 0 {
		title += ", where " + strings.Join(where, " ")
	}
	return visible(title)
}

func (m *movers) summary() []string {
	layout := time.TimeOnly
	if m.From.Format(time.DateOnly) != m.To.Format(time.DateOnly) {
		layout = time.DateTime
	}
	span := fmt.Sprintf("%s from %s to %s", m.metric, m.From.Format(time.DateTime), m.To.Format(layout+" Z07:00"))
	if m.FillingFrom != nil {
		span += ", still filling from " + m.FillingFrom.Format(time.TimeOnly)
	}
	if m.all == nil {
		return []string{span, "No bytes in this range."}
	}
	total := fmt.Sprintf("Total %s/s, %s: read %s, written %s", scaled(m.all.perSecond), size(&m.all.bytes), size(&m.all.read), size(&m.all.written))
	if m.hasZones {
		total += ", across zones " + size(&m.all.across)
	}
	return []string{span, total}
}

func (m *movers) showsLinks(t Top) bool {
	return m.hasZones && m.all != nil && !slices.Equal(t.By, []string{"link"})
}

func (m *movers) figures(f *flow) []string {
	share := "-"
	if m.all != nil && m.all.bytes.Sign() > 0 {
		share = new(big.Rat).SetFrac(new(big.Int).Mul(&f.bytes, big.NewInt(100)), &m.all.bytes).FloatString(0) + "%"
	}
	return []string{scaled(f.perSecond) + "/s", share, size(&f.read), size(&f.written)}
}

var figureTitles = []string{"RATE", "SHARE", "READ", "WRITTEN"}

func (m *movers) linkTable(most, width int) []string {
	rows := [][]string{slices.Concat([]string{"FROM", "TO"}, figureTitles)}
	for _, f := range m.links[:min(most, len(m.links))] {
		link := linkOf(f.tags)
		rows = append(rows, slices.Concat(link[:], m.figures(f)))
	}
	return align(rows, width, func(column int) bool { return column < 2 })
}

// table has the titles, then a line for each of the top.
func (m *movers) table(by []string, width int) []string {
	rows := [][]string{append(upper(by), figureTitles...)}
	zones, links := m.hasZones, m.hasZones && !slices.Contains(by, "src_zone") && (width == 0 || width >= 100)
	if zones {
		rows[0] = append(rows[0], "CROSS-ZONE")
	}
	if links {
		rows[0] = append(rows[0], "BUSIEST LINK")
	}
	for _, f := range m.top {
		row := append(valuesOf(f.tags, by), m.figures(f)...)
		if zones {
			row = append(row, size(&f.across))
		}
		if links {
			busiest := slices.MinFunc(slices.Collect(maps.Keys(f.links)), func(a, b [2]string) int {
				return cmp.Or(f.links[b].Cmp(f.links[a]), slices.Compare(a[:], b[:]))
			})
			row = append(row, busiest[0]+" -> "+busiest[1])
		}
		rows = append(rows, row)
	}
	return align(rows, width, func(column int) bool { return column < len(by) || column > len(by)+len(figureTitles) })
}
