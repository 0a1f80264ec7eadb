package console

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestColumnsFitAndLineUpInAnyScript(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "/", "日", "e\u0301", "🙂", "\x1b", "\t", "\xff"}
	for range 300 {
		var rows [][]string
		for range 3 {
			var name string
			for range rng.IntN(40) {
				name += pieces[rng.IntN(len(pieces))]
			}
			rows = append(rows, []string{name, strings.Repeat("9", 1+rng.IntN(5))})
		}
		width := 20 + rng.IntN(40)
		lines := align(rows, width, func(column int) bool { return column == 0 })
		for _, line := range lines {
			if w := uniseg.StringWidth(line); w > width || w != uniseg.StringWidth(lines[0]) || line != visible(line) {
				t.Fatalf("at width %d: %q", width, lines)
			}
		}
	}
	if got := shorten("hdfs://nn1/warehouse/trips/day=25", 22); got != "hdfs://…e/trips/day=25" {
		t.Error(got)
	}
}

func TestSizes(t *testing.T) {
	for bytes, want := range map[float64]string{0.25: "0.3 B", 1023: "1023 B", 1023.9: "1.00 KiB", -15 << 20: "-15.0 MiB", 1 << 63: "8.00 EiB"} {
		if got := scaled(bytes); got != want {
			t.Errorf("%v: got %s, want %s", bytes, got, want)
		}
	}
}

func TestRangesStepBothWays(t *testing.T) {
	for from, want := range map[string]string{"1m": "1m 5m", "10m": "5m 15m", "24h": "6h 7d", "30d": "7d 30d"} {
		shorter, longer := session{Top: Top{Last: from}}, session{Top: Top{Last: from}}
		shorter.stretch(false)
		if longer.stretch(true); shorter.Last+" "+longer.Last != want {
			t.Errorf("%s: got %s and %s", from, shorter.Last, longer.Last)
		}
	}
}
