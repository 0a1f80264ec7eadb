package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/clock"
)

// present is late enough for a clock to believe it.
var present = noon.AddDate(2, 0, 0)

// reopenDoubting reopens the store with a clock that takes any move of the fixture's for a jump.
func (f *fixture) reopenDoubting(file string) *clock.Clock {
	f.t.Helper()
	must(f.t, f.Close())
	c := clock.Open(clock.Options{File: file, Wall: f.now})
	f.t.Cleanup(func() { must(f.t, c.Close()) })
	opts := f.options()
	opts.Clock = c
	var err error
	f.Store, err = Open(opts)
	must(f.t, err)
	return c
}

func TestAJumpOfTheClockDeletesAndRollsUpNothing(t *testing.T) {
	const jump = 1000 * 24 * time.Hour
	f, file := openFixture(t, t.TempDir(), "", MinMemoryBytes, present), filepath.Join(t.TempDir(), "clock")
	f.commit(counter(present, 1), counter(present.Add(-time.Hour), 2), counter(present.AddDate(0, 0, -399), 4))

	f.clock.Add(jump.Milliseconds())
	c := f.reopenDoubting(file)
	f.wait(0)
	f.expect(Question{}, "map[]=7") // with no saved time
	must(t, c.Save())
	f.commit(counter(f.now(), 8, "dated", "ahead"))
	f.reopenDoubting(file)
	for _, move := range []time.Duration{0, -jump, -jump, 3 * jump} {
		f.wait(move)
		if got := f.ask(Question{}).Rows[0].Value; got.Int64() != 15 || f.count("windows") != 3 {
			t.Fatalf("at %v, the sum is %v, with %d windows", f.now(), got, f.count("windows"))
		}
	}
}

func TestANewStoreUnderAClockThatIsAheadKeepsItsRows(t *testing.T) {
	f := openFixture(t, t.TempDir(), "", MinMemoryBytes, present.AddDate(0, 0, 1000))
	f.reopenDoubting(filepath.Join(t.TempDir(), "clock"))
	f.commit(counter(present, 1), counter(noon, 2))
	f.wait(0)
	f.expect(Question{}, "map[]=1") // the other is past retention by any clock
}
