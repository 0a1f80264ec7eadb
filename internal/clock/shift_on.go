//go:build clockshift

package clock

import (
	"os"
	"strings"
	"sync/atomic"
	"time"
)

var (
	shiftFile = os.Getenv("HICAM_CLOCK_SHIFT_FILE")
	lastShift atomic.Int64
)

// shift lets a test move the wall clock of a real server, by writing a duration
// such as "-24h" to a file. While the file is missing or empty, the last one stays.
func shift() time.Duration {
	text, _ := os.ReadFile(shiftFile) // no text is no duration
	if d, err := time.ParseDuration(strings.TrimSpace(string(text))); err == nil {
		lastShift.Store(int64(d))
	}
	return time.Duration(lastShift.Load())
}
