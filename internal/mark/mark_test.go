package mark

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/vfs/vfstest"
)

func TestCrashesLeaveTheOldOrTheNewPositions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	fs := vfstest.New()
	var settled int64 // the newest value that a call has returned
	for next := int64(1); next < 3000; next++ {
		fs.CrashAt(1 + rng.IntN(10))
		if m, got, err := Open(fs, "m", 0, 0, 0); err == nil {
			if got[0] < settled || got[1] != got[0] || got[2] != got[0] {
				t.Fatalf("read %v after %d was settled", got, settled)
			}
			if settled = got[0]; m.Set(next, next, next) == nil {
				settled = next
			}
		} else if !fs.Tripped() {
			t.Fatal(err)
		}
		fs = fs.Reboot(rng)
	}
}

func TestOneDamagedCopyIsMendedAndTwoAreAnError(t *testing.T) {
	for _, offsets := range [][]int64{{14}, {5}, {secondCopy + 14}, {14, secondCopy + 14}} {
		fs := vfstest.New()
		m, _, err := Open(fs, "m", 1)
		if err != nil {
			t.Fatal(err)
		}
		fs.SetFree(0)
		if err := m.Set(7); err != nil {
			t.Fatalf("on a full disk: %v", err)
		}
		for _, at := range offsets {
			_, _ = m.file.WriteAt([]byte{0xFF}, at)
		}
		_, got, err := Open(fs, "m", 1)
		if len(offsets) == 1 && !slices.Equal(got, []int64{7}) || len(offsets) == 2 && (err == nil || !strings.Contains(err.Error(), "m is damaged")) {
			t.Errorf("damage at %v: got %v, %v", offsets, got, err)
		}
	}
}
