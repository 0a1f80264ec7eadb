package distinct

import (
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

func TestABitmapTooLargeToReadIsNoted(t *testing.T) {
	bitmap, partial := Output{Format: setfile.Roaring64}, Output{Format: setfile.Partial}
	const limit = bitmapagg.MaxRoaringIDs
	if notes := bitmap.notes(bitmapagg.Integer, limit+1); len(notes) != 1 || !strings.Contains(notes[0], "1073741824") {
		t.Errorf("past the limit: %q", notes)
	}
	if notes := append(bitmap.notes(bitmapagg.Integer, limit), partial.notes(bitmapagg.Hash64, limit+1)...); notes != nil {
		t.Errorf("for sets that can be read: %q", notes)
	}
}
