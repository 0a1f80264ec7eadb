package seglog

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func records(l *Log, from int64) (all []string, err error) {
	err = l.Read(from, l.End(), func(r []byte, _ int64) error {
		all = append(all, string(r))
		return nil
	})
	return all, err
}

func put(l *Log, record string) error {
	end, err := l.Append([]byte(record))
	if err != nil {
		return err
	}
	return l.Sync(end)
}

func TestACrashKeepsWhatWasSyncedAndAPrefixOfTheRest(t *testing.T) {
	for n := 1; ; n++ {
		fs := vfstest.New()
		l := must(Open(fs, "log", 0))
		fs.CrashAt(n)
		var written []string
		var synced, trimmed int
		var from int64
		for i := range 24 {
			record := strings.Repeat(fmt.Sprint(i), 1+7*i)
			written = append(written, record)
			end, err := l.Append([]byte(record[:1]), []byte(record[1:]))
			if err == nil && i%4 == 3 {
				if err = l.Sync(end); err == nil {
					synced = len(written)
				}
			}
			if err == nil && i == 11 {
				from, trimmed = end, len(written)
				err = l.Trim(end)
			}
			if err != nil {
				break
			}
		}
		for seed := range uint64(20) {
			got := must(records(must(Open(fs.Reboot(rand.New(rand.NewPCG(seed, 0))), "log", from)), from))
			if trimmed+len(got) < synced || !slices.Equal(got, written[trimmed:trimmed+len(got)]) {
				t.Fatalf("crash at %d, seed %d: read %q, wrote %q and synced %d", n, seed, got, written, synced)
			}
		}
		if !fs.Tripped() {
			return
		}
	}
}

func TestAFullDiskFailsOnlyTheRecordThatDoesNotFit(t *testing.T) {
	fs := vfstest.New()
	l := must(Open(fs, "log", 0))
	fs.SetFree(3)
	if err := put(l, "no segment"); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	fs.SetFree(60)
	must(0, put(l, "fits"))
	if err := put(l, strings.Repeat("x", 100)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	must(0, put(l, "too"))
	if got := must(records(must(Open(fs.Reboot(nil), "log", 0)), 0)); !slices.Equal(got, []string{"fits", "too"}) {
		t.Fatal(got)
	}
}

func TestAFailedSyncEndsWritingAndLeavesNothingUnsynced(t *testing.T) {
	fs := vfstest.New()
	l := must(Open(fs, "log", 0))
	must(0, put(l, "kept"))
	fs.FailSyncs(syscall.EIO)
	first := put(l, "lost")
	fs.FailSyncs(nil)
	if second := put(l, "refused"); !errors.Is(first, syscall.EIO) || !errors.Is(second, syscall.EIO) {
		t.Fatal(first, second)
	}
	if got := must(records(must(Open(fs, "log", 0)), 0)); !slices.Equal(got, []string{"kept"}) {
		t.Fatal(got)
	}
}

func TestConcurrentAppendsAcrossSegmentsOnDisk(t *testing.T) {
	dir := t.TempDir() + "/a/log"
	l := must(Open(vfs.Disk, dir, 0))
	var wg sync.WaitGroup
	for w := range 8 {
		wg.Go(func() {
			for i := range 20 {
				must(0, put(l, fmt.Sprint(w, i, strings.Repeat(" ", i*30_000))))
			}
		})
	}
	wg.Wait()
	must(0, l.Close())
	l = must(Open(vfs.Disk, dir, 0))
	got := must(records(l, 0))
	if slices.Sort(got); len(slices.Compact(got)) != 160 || len(must(vfs.Disk.List(dir))) != 2 {
		t.Fatalf("%d records in %v", len(got), must(vfs.Disk.List(dir)))
	}
	end := l.End()
	must(0, put(l, "discarded"))
	must(0, l.Truncate(end))
	must(0, l.Trim(end))
	if left := must(vfs.Disk.List(dir)); len(left) != 0 || must(Open(vfs.Disk, dir, end)).End() != end {
		t.Fatal(left)
	}
}
