package mark

import (
	"math/rand/v2"
	"testing"

	"github.com/hicam/hicam/internal/vfs/vfstest"
)

func TestAHighWaterMarkIsExactAfterAKillAndNeverAheadAfterAPowerLoss(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	disk := vfstest.New()
	var last int64
	for killed := false; last < 3000; killed = rng.IntN(2) == 0 {
		if !killed {
			disk = disk.Reboot(rng)
		}
		h, got, err := OpenHighWater(disk, "dir/mark", 4)
		if err != nil {
			t.Fatal(err)
		}
		if got != nil && (got[0] > last || got[3] != got[0]) || killed && (got == nil || got[0] != last) {
			t.Fatalf("read %v after %d was set; killed: %v", got, last, killed)
		}
		last += 3
		h.Set(last, last, last, last)
		if rng.IntN(4) == 0 {
			last--
			if err := h.Lower(last, last, last, last); err != nil {
				t.Fatal(err)
			}
		}
	}
}
