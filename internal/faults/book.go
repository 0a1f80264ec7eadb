package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
)

// cell is one series in one window.
type cell struct {
	name, app, dataset, op string
	window                 int64 // its start in Unix milliseconds, or 0 for all time
}

// bucketCell makes a series of each bucket of the histogram.
func bucketCell(app string, window int64, le float64) cell {
	return cell{name: latencyMetric, app: app, op: fmt.Sprint("le=", le), window: window}
}

func (c cell) String() string {
	text := strings.Join(strings.Fields(c.name+" "+c.app+" "+c.op+" "+c.dataset), " ")
	if c.window != 0 {
		text += " at " + time.UnixMilli(c.window).UTC().Format(time.RFC3339)
	}
	return text
}

// book is the naive model: a map of sums, and lists of members, which may have repeats.
type book struct {
	sums map[cell]int64
	sets map[cell][]uint64
}

func newBook() book { return book{map[cell]int64{}, map[cell][]uint64{}} }

func (b book) addMembers(c cell, members ...uint64) { b.sets[c] = append(b.sets[c], members...) }

func (b book) addPartial(c cell, partial []byte) error {
	set, err := bitmapagg.Read(bytes.NewReader(partial))
	if err != nil {
		return fmt.Errorf("%v: %w", c, err)
	}
	if integers, err := set.Integers(); err == nil {
		b.sets[c] = slices.AppendSeq(b.sets[c], integers)
		return nil
	}
	uuids, err := set.UUIDs()
	if err != nil {
		return fmt.Errorf("%v: %w", c, err)
	}
	for id := range uuids {
		if binary.BigEndian.Uint64(id[:8]) != 0 {
			return fmt.Errorf("%v has %x, which no container makes", c, id)
		}
		b.addMembers(c, binary.BigEndian.Uint64(id[8:]))
	}
	return nil
}

func asItIs(c cell) cell { return c }

func allTime(c cell) cell {
	c.window = 0
	return c
}

// merge adds another book, each cell to the one that into gives for it.
func (b book) merge(other book, into func(cell) cell) book {
	for c, n := range other.sums {
		b.sums[into(c)] += n
	}
	for c, members := range other.sets {
		b.addMembers(into(c), members...)
	}
	return b
}

// distinctCounts counts the members of the sets, having put each in the cell that into gives for it.
func (b book) distinctCounts(into func(cell) cell) map[cell]int64 {
	counts := map[cell]int64{}
	for c, members := range newBook().merge(book{sets: b.sets}, into).sets {
		counts[c] = int64(len(distinct(members)))
	}
	return counts
}

func distinct(members []uint64) []uint64 {
	return slices.Compact(slices.Sorted(slices.Values(members)))
}

// Check is one comparison with the ledger.
type Check struct {
	Name     string
	Compared int
	// Lost is what fell short of the ledger, and Doubled what went beyond it.
	Lost, Doubled Mismatches
}

// Mismatches counts the figures that are off in one direction.
type Mismatches struct {
	Count    int
	Amount   int64
	Examples []string
}

func (m *Mismatches) add(amount int64, format string, args ...any) {
	m.Count++
	if m.Amount += amount; len(m.Examples) < 3 {
		m.Examples = append(m.Examples, fmt.Sprintf(format, args...))
	}
}

// eachCell visits the cells of both maps, once each.
func eachCell[V any](want, got map[cell]V, visit func(cell)) {
	for c := range want {
		visit(c)
	}
	for c := range got {
		if _, seen := want[c]; !seen {
			visit(c)
		}
	}
}

func compareFigures(name string, want, got map[cell]int64) Check {
	check := Check{Name: name}
	eachCell(want, got, func(c cell) {
		check.Compared++
		const format = "%v is %d, and should be %d"
		if off := got[c] - want[c]; off < 0 {
			check.Lost.add(-off, format, c, got[c], want[c])
		} else if off > 0 {
			check.Doubled.add(off, format, c, got[c], want[c])
		}
	})
	return check
}

func compareMembers(name string, want, got map[cell][]uint64) Check {
	check := Check{Name: name}
	only := func(these, not []uint64) []uint64 {
		return slices.DeleteFunc(slices.Clone(these), func(n uint64) bool {
			_, found := slices.BinarySearch(not, n)
			return found
		})
	}
	eachCell(want, got, func(c cell) {
		check.Compared++
		wanted, there := distinct(want[c]), distinct(got[c])
		if lost := only(wanted, there); len(lost) > 0 {
			check.Lost.add(int64(len(lost)), "%v lacks %d members, such as %d", c, len(lost), lost[0])
		}
		if extra := only(there, wanted); len(extra) > 0 {
			check.Doubled.add(int64(len(extra)), "%v has %d members too many, such as %d", c, len(extra), extra[0])
		}
	})
	return check
}
