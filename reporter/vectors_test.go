package reporter

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/reporting"
)

// The Java reporter's tests read the same file, so that a reducer merges what the two send.
func TestSharedVectors(t *testing.T) {
	var vectors struct {
		Offsets []struct {
			App              string
			Interval, Offset time.Duration
		}
		Timers []struct {
			Nanos time.Duration
			GT    *float64 // null is -Inf
			LE    float64
		}
		Repairs []struct {
			Hex, Want    string
			Times, Limit int
		}
	}
	text, err := os.ReadFile("testdata/vectors.json")
	must(t, err)
	must(t, json.Unmarshal(text, &vectors))
	if len(vectors.Offsets) == 0 || len(vectors.Timers) == 0 || len(vectors.Repairs) == 0 {
		t.Fatal("a list of vectors is empty")
	}
	for _, v := range vectors.Offsets {
		if got := reporting.AppOffset(v.App, v.Interval); got != v.Offset {
			t.Errorf("%q reports %d into %v, want %d", v.App, got, v.Interval, v.Offset)
		}
	}
	for _, v := range vectors.Timers {
		want := bounds{math.Inf(-1), v.LE}
		if v.GT != nil {
			want.gt = *v.GT
		}
		if got := timerBucket(v.Nanos); got != want {
			t.Errorf("%d ns is in %v, want %v", v.Nanos, got, want)
		}
	}
	k := keyer{ledger: &ledger{}}
	for _, v := range vectors.Repairs {
		unit, err := hex.DecodeString(v.Hex)
		must(t, err)
		if got := k.repair(strings.Repeat(string(unit), v.Times), v.Limit); got != v.Want {
			t.Errorf("%q %d times is sent as %q, want %q", unit, v.Times, got, v.Want)
		}
	}
}
