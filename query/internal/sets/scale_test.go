package sets

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// files returns the number and the size of the files of runs.
func (r *rig) files() (n int, size int64) {
	names, err := r.disk.List("/sets/runs")
	r.must(err)
	for _, name := range names {
		f, err := r.disk.Open("/sets/runs/" + name)
		r.must(err)
		bytes, err := f.Size()
		r.must(errors.Join(err, f.Close()))
		size += bytes
	}
	return len(names), size
}

func (r *rig) commitNames(names int, members []int) {
	events := make([]wire.Event, names)
	for i := range events {
		events[i] = r.event(r.now(), nil, members)
		events[i].Name = fmt.Sprint("users", i)
	}
	r.commit(events...)
}

func TestManySetsShareFewFiles(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	r.limits.held = 256 << 10
	for round := range 8 {
		r.commitNames(200-20*round, span(round*10, round*10+10))
		r.must(r.save())
		var used int64
		for _, sh := range r.state.shelves {
			used += total(sh.Runs, func(r run) int64 { return r.Size })
		}
		if n, size := r.files(); n > 20 || size > 3*used {
			t.Fatalf("after %d commits, %d bytes of runs are in %d files of %d bytes", round+1, used, n, size)
		}
	}
	r.reopen(r.disk)
	r.wantCount(Selection{Name: "users0"}, 80)
	r.wantCount(Selection{Name: "users199"}, 10)
}

func TestRetentionOfManySetsTakesFewStates(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-22T10:00:00Z")
	r.limits.quick, r.limits.held = 4<<20, 4<<20
	r.configure("retention: {sets: 2d}")
	for day := range 3 {
		r.commitNames(500, span(day, day+2))
		r.setClock(r.now().AddDate(0, 0, 1))
	}
	r.expire()
	before := r.state.Clock
	for r.mergeLight(t.Context(), map[place]bool{}) {
	}
	r.must(r.settle())
	if states := r.state.Clock - before; states == 0 || states > 10 {
		t.Errorf("tightening the periods of 500 sets took %d states", states)
	}
	r.wantCount(Selection{Name: "users499", From: instant("2026-12-01T00:00:00Z")}, 3)
}

func longSeries(n int) tags { return tags{"n": fmt.Sprint(n), "path": strings.Repeat("x", 4000)} }

func TestLongTagsAreStoredOnceAndExpire(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-20T10:00:00Z")
	const all = 50
	for day := range 3 {
		for n := range all {
			r.commit(r.event(r.now(), longSeries(n), []int{n, all + day}))
		}
		r.setClock(r.now().AddDate(0, 0, 1))
	}
	r.must(errors.Join(r.settle(), r.save()))
	if _, size := r.files(); size > 2*all*4000 {
		t.Errorf("%d bytes of tags take %d bytes", all*4000, size)
	}
	one := r.over("2026-12-01", "2026-12-31")
	one.Where = []ask.Matcher{{Tag: "n", Op: ask.Equal, Value: "7"}}
	r.wantCount(one, 4)
	r.setClock(r.now().AddDate(3, 0, 0))
	r.expire()
	r.must(r.save())
	if n, _ := r.files(); n > 0 || len(r.state.Sets) > 0 {
		t.Errorf("past retention, %d files and %d sets are left", n, len(r.state.Sets))
	}
}

func TestVersion1WithLongTagsIsUpgraded(t *testing.T) {
	r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
	// Version 1 had the series themselves for keys.
	d, old := r.state.draft(), batch{}
	set := d.edit(setID{"users", r.ids})
	for n, tags := range []tags{longSeries(0), longSeries(1), {"n": "2"}} {
		a := arrival{Partial: r.partial(span(n*10, n*10+20))}
		r.must(a.decode())
		old[seriesOf(tags)] = a.members
		set.noteTags(seriesOf(tags))
	}
	r.must(r.addDay(d, set, r.calendar().today, "UTC", old))
	r.install(d)
	r.must(r.Close())
	data, err := vfs.ReadFile(r.disk, "/sets/state")
	r.must(err)
	data = data[:len(data)-4]
	data[len(stateMagic)] = 1
	r.must(vfs.WriteFile(r.disk, "/sets/state", binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))))

	r.reopen(r.disk)
	r.commit(r.event(r.now(), longSeries(1), span(25, 45)))
	r.reopen(r.disk)
	r.wantCount(Selection{Name: "users"}, 45)
	r.wantCount(Selection{Name: "users", Where: []ask.Matcher{{Tag: "n", Op: ask.Equal, Value: "1"}}}, 35)
	topic := newTopic(t)
	r.must(r.newPublisher(topic.write).round(t.Context()))
	key := fmt.Sprintf(`["users","hash64",{"n":"1","path":%q},"month","2026-12-01"]`, longSeries(1)["path"])
	if got := topic.value(key); got != 35 {
		t.Errorf("published %d for the month of a series from both versions", got)
	}
}

func TestStalledExportsDoNotKeepCountsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, bitmapagg.Hash64, "2026-12-25T10:00:00Z")
		for day := range 3 {
			r.commit(r.event(r.now().AddDate(0, 0, -day), nil, span(day*1000, day*1000+3000)))
		}
		twoDays := r.over("2026-12-24", "2026-12-25")
		var exports sync.WaitGroup
		for range maxLongCounts {
			exports.Go(func() { _ = r.Export(t.Context(), twoDays, func(Coverage) io.Writer { return sleepyWriter{} }) })
		}
		synctest.Wait()
		r.wantCount(twoDays, 4000)
		exports.Wait()
	})
}

// A sleepyWriter fails after an hour.
type sleepyWriter struct{}

func (sleepyWriter) Write([]byte) (int, error) {
	time.Sleep(time.Hour)
	return 0, io.ErrClosedPipe
}
