package sets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query/internal/ask"
)

func TestQuestionsThatCannotBeAnsweredSayWhy(t *testing.T) {
	r := newRig(t, bitmapagg.UUID, "2026-12-25T10:00:00Z")
	r.configure("query: {max_rows: 2, max_steps: 5}")
	for n := range 3 {
		r.commit(r.event(r.now(), tags{"os": fmt.Sprint(n)}, span(0, n+1)))
	}
	users := Selection{Name: "users"}
	for _, c := range []struct {
		q    Question
		kind error
		want string
	}{
		{Question{Selection: Selection{Name: "user"}}, ask.ErrUnknown, `no set named "user"`},
		{Question{Selection: users, By: []string{"oss"}}, ask.ErrUnknown, `no tag "oss"; it has os`},
		{Question{Selection: Selection{Name: "users", IDs: bitmapagg.Integer}}, ask.ErrUnknown, "no integer ids"},
		{Question{Selection: users, Each: "year"}, ask.ErrInvalid, "not a period"},
		{Question{Selection: r.over("2026-12-25", "2026-12-01")}, ask.ErrInvalid, "ends before"},
		{Question{Selection: users, By: []string{"os"}}, ask.ErrLimit, "max_rows"},
		{Question{Selection: r.over("2026-12-01", "9999-01-01"), Each: Day}, ask.ErrLimit, "max_steps"},
		{Question{Selection: r.over("1000-01-01", "2026-12-25")}, ask.ErrLimit, "100 years"},
	} {
		if _, err := r.Count(t.Context(), c.q); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if top, err := r.Count(t.Context(), Question{Selection: users, By: []string{"os"}, Top: 2}); err != nil || len(top.Rows) != 2 || top.Rows[0].Count != 3 {
		t.Errorf("the top two: %+v, %v", top, err)
	}
	if _, err := r.Contains(t.Context(), users, "alice"); !errors.Is(err, ask.ErrInvalid) {
		t.Errorf("a member of another type: %v", err)
	}

	r.ids = bitmapagg.Integer
	r.commit(r.event(r.now(), nil, span(0, 7)))
	if _, err := r.Count(t.Context(), Question{Selection: users}); !errors.Is(err, ask.ErrInvalid) || len(r.Similar("Users")) != 2 {
		t.Errorf("two id types: %v, %v", err, r.Similar("Users"))
	}
	r.wantCount(Selection{Name: "users", IDs: bitmapagg.Integer}, 7)
}

func TestEventsThatCannotBeStoredAreCountedAndBlockNothing(t *testing.T) {
	r, registry := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z"), prometheus.NewRegistry()
	r.metrics = newMetrics(registry)
	damaged, mislabelled := r.event(r.now(), nil, span(10, 20)), r.event(r.now(), nil, span(20, 30))
	damaged.Partial, mislabelled.IDs = damaged.Partial[:20], "uuid"
	r.commit(r.parts("2026-12-24", 1, true, nil, span(0, 1))...)
	r.commit(damaged, mislabelled, r.event(r.now().AddDate(0, 0, -1), nil, span(30, 40)),
		r.event(r.now().AddDate(-3, 0, 0), nil, span(40, 50)), r.event(r.now().AddDate(-2, -3, 0), nil, span(0, 5)))
	r.wantCount(r.over("2020-01-01", "2026-12-25"), 5)

	families, err := registry.Gather()
	r.must(err)
	dropped := map[string]float64{}
	for _, family := range families {
		for _, m := range family.Metric {
			if family.GetName() == "hicam_sets_events_dropped_total" {
				dropped[m.Label[0].GetValue()] = m.Counter.GetValue()
			}
		}
	}
	if got := fmt.Sprint(dropped); got != "map[invalid:2 replaced:1 retention:1]" {
		t.Error(got)
	}
}

func TestAnAnswerOwnsUpToAnotherZoneAndToRetention(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	r.commit(r.event(instant("2026-12-20T23:00:00Z"), nil, span(0, 5)))
	r.configure("{time_zone: Asia/Tokyo, retention: {sets: 10d}}")
	a, err := r.Count(t.Context(), Question{Selection: r.over("2026-12-01", "2026-12-20")})
	r.must(err)
	warnings := strings.Join(a.Warnings, " ")
	if a.Rows[0].Count != 5 || !a.To.Equal(instant("2026-12-21T00:00:00Z")) || !strings.Contains(warnings, "dated in UTC") || !strings.Contains(warnings, "from 2026-12-15 on") {
		t.Errorf("%+v", a)
	}
}

func TestLastSeenIsAWindowWithinTheHour(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	r.commit(r.event(instant("2026-12-25T09:10:00Z"), nil, span(0, 2)), r.event(instant("2026-12-25T09:30:00Z"), nil, span(0, 1)),
		r.event(instant("2026-12-25T07:00:00Z"), nil, span(0, 3)), r.event(instant("2026-02-03T07:00:00Z"), nil, span(0, 4)))
	for n, want := range []string{"2026-12-25T09:30:00Z", "2026-12-25T09:10:00Z", "2026-12-25T00:00:00Z", "2026-02-03T00:00:00Z", "0001-01-01T00:00:00Z"} {
		if got, err := r.Contains(t.Context(), r.over("2026-01-01", "2026-12-31"), member(n)); err != nil || !got.LastSeen.Equal(instant(want)) {
			t.Errorf("member %d: got %v, %v; want %s", n, got.LastSeen, err, want)
		}
	}
}

func TestALongCountShowsProgressAndKeepsItsLimits(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	for d := range 4 {
		r.commit(r.event(r.now().AddDate(0, 0, -d), nil, span(d*1000, d*1000+3000)))
	}
	r.configure("query: {timeout: 1ms}")
	long := Question{Selection: r.over("2026-12-22", "2026-12-24")}
	for range maxLongCounts {
		r.must(r.turns.take(t.Context()))
	}
	if _, err := r.Count(t.Context(), long); !errors.Is(err, ask.ErrLimit) {
		t.Errorf("with no turn to be had: %v", err)
	}
	var seen []float64
	long.Progress = func(fraction float64) {
		if seen = append(seen, fraction); len(seen) == 1 {
			<-r.turns.running
		}
	}
	if a, err := r.Count(t.Context(), long); err != nil || a.Rows[0].Count != 5000 || !slices.IsSorted(seen) || seen[0] != 0 || seen[len(seen)-1] != 1 {
		t.Errorf("%+v, %v, progress %v", a, err, seen)
	}
}

func TestMemoryAndDiskStayBounded(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	r.configure("retention: {sets: 3d}")
	var early int64
	for day := range 12 {
		for flush := range 10 {
			r.commit(r.event(r.now(), tags{"os": fmt.Sprint(flush % 2)}, span(flush*100, flush*100+150)))
			if held := r.state.Sets[setID{"users", r.ids}].held; held > tiny.held {
				t.Fatalf("%d bytes are held", held)
			}
		}
		r.setClock(r.now().AddDate(0, 0, 1))
		r.expire()
		r.must(errors.Join(r.settle(), r.save()))
		var size int64
		names, _ := r.disk.List("/sets/runs")
		for _, name := range names {
			data, _ := vfs.ReadFile(r.disk, "/sets/runs/"+name)
			size += int64(len(data))
		}
		if day == 4 {
			early = size
		} else if day > 4 && size > 2*early {
			t.Fatalf("the files grew from %d to %d bytes", early, size)
		}
	}
}

func TestUpkeepExpiresAndFreesFilesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
		r.commit(r.event(r.now(), nil, span(0, 5000)))
		before, _ := r.disk.List("/sets/runs")
		r.setClock(r.now().AddDate(3, 0, 0))
		ctx, stop := context.WithTimeout(t.Context(), saveEvery+time.Second)
		defer stop()
		r.keepUp(ctx)
		if after, _ := r.disk.List("/sets/runs"); len(before) == 0 || len(after) > 0 || len(r.names) > 0 {
			t.Errorf("of the files %v, %v are left, and the sets %v", before, after, r.names)
		}
	})
}

// This one has the real disk, and upkeep in the background.
func TestBackupsAndQuestionsDuringCommitsSeeWholeCommits(t *testing.T) {
	const commits, each = 16, 300
	r := newRig(t, bitmapagg.UUID, "2026-12-25T10:00:00Z")
	r.openOn(vfs.Disk, t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.keepUp(ctx) })
	commit := func(n int) {
		event := r.event(r.now().Add(-time.Duration(n%3)*24*time.Hour), tags{"os": fmt.Sprint(n % 2)}, span(max(0, n*each-50), (n+1)*each))
		if err := r.Commit(ctx, append(r.parts("2026-12-20", int64(n+1), true, nil, span(0, each)), event), make([]byte, n+1)); err != nil {
			t.Error(err)
		}
	}
	commit(0)
	running.Go(func() {
		defer stop()
		for n := 1; n < commits; n++ {
			commit(n)
		}
	})
	month := r.over("2026-12-01", "2026-12-31")
	for last := false; !last; {
		last = ctx.Err() != nil
		before, count, after := len(r.Checkpoint()), int(r.count(month)), len(r.Checkpoint())
		if count%each != 0 || count < before*each || count > after*each {
			t.Errorf("%d members between commits %d and %d", count, before, after)
		}
		dir := t.TempDir()
		r.must(r.Backup(t.Context(), dir))
		r.writing.Lock()
		r.must(r.save())
		r.writing.Unlock()
		restored, err := Open(r.options(dir))
		r.must(err)
		a, err := restored.Count(t.Context(), Question{Selection: month})
		if n := len(restored.Checkpoint()); err != nil || n < after || a.Rows[0].Count != uint64(n*each) {
			t.Errorf("a backup at commit %d has %+v, %v", n, a.Rows, err)
		}
		r.must(restored.Close())
	}
	running.Wait()
	r.wantCount(month, commits*each)
	r.must(r.Close())
}
