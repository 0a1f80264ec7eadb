package reducer

import (
	"sync"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

// freeSpace spares each request a look at the disk while that has plenty left.
type freeSpace struct {
	mu   sync.Mutex
	last int64
	at   time.Time
}

// No reducer writes plenty within staleAfter.
const (
	plenty     = 1 << 30
	staleAfter = 100 * time.Millisecond
)

// get returns the bytes free under dir, which is exact if that is near need.
func (s *freeSpace) get(disk vfs.FS, dir string, need int64) (_ int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last < need+plenty || time.Since(s.at) > staleAfter {
		s.last, err = disk.Free(dir)
		s.at = time.Now()
	}
	return s.last, err
}
