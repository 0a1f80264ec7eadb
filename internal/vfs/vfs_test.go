package vfs

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestAJournalHoldsWhatWasAppendedOnceItIsSynced(t *testing.T) {
	name := filepath.Join(t.TempDir(), "journal")
	f, err := Disk.CreateJournal(name)
	check := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	check(err)
	var want []byte
	var syncs sync.WaitGroup
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 120 {
		part := bytes.Repeat([]byte{byte(1 + i)}, []int{1, 4095, 4096, 1 + rng.IntN(40_000), 1 + rng.IntN(40_000)}[rng.IntN(5)])
		if i%50 == 49 {
			part = bytes.Repeat([]byte("larger than any buffer"), 120_000)
		}
		_, err := f.WriteAt(part, int64(len(want)))
		check(err)
		want = append(want, part...)
		switch rng.IntN(6) {
		case 0:
			syncs.Go(func() { check(f.Sync()) })
		case 1: // as after a write that failed
			check(f.Truncate(int64(len(want))))
		case 2:
			check(f.Sync())
			if got, _ := os.ReadFile(name); !bytes.Equal(bytes.TrimRight(got, "\x00"), want) {
				t.Fatalf("after %d appends, the file's %d bytes are not the %d written", i+1, len(got), len(want))
			}
		}
	}
	syncs.Wait()
	check(f.Close())
}
