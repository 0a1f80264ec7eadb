package mark

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/hicam/hicam/internal/vfs"
)

// HighWater records how far another file has been made durable, so that the loss
// of that file's tail can be told from a crash. It holds one copy of a [Mark].
//
// Set does not sync, which makes it cheap enough to follow each fsync of the other
// file. So a high-water mark is exact after the process is killed. After a power
// loss it may be old or absent, but it is never ahead. It is not safe for
// concurrent use.
type HighWater struct{ file vfs.File }

// OpenHighWater opens or creates the named file and its directory. It returns count
// positions, or nil if the file has none that pass their checksum.
func OpenHighWater(fsys vfs.FS, name string, count int) (*HighWater, []int64, error) {
	positions, err := Read(fsys, name, count)
	open := fsys.Open
	switch {
	case errors.Is(err, fs.ErrNotExist):
		open, err = fsys.Create, fsys.MakeDir(filepath.Dir(name))
	case errors.Is(err, ErrDamaged), errors.Is(err, errVersion):
		err = nil
	}
	if err != nil {
		return nil, nil, err
	}
	f, err := open(name)
	if err != nil {
		return nil, nil, err
	}
	return &HighWater{f}, positions, nil
}

// Set overwrites the positions. If that fails, the mark merely lags, as after a
// power loss, which is no reason to fail what has been made durable.
func (h *HighWater) Set(positions ...int64) { _, _ = h.file.WriteAt(encode(positions), 0) }

// Lower is a durable Set, for positions that go back. Otherwise a power loss could
// leave the mark ahead.
func (h *HighWater) Lower(positions ...int64) error {
	if _, err := h.file.WriteAt(encode(positions), 0); err != nil {
		return err
	}
	return h.file.Sync()
}

// Close releases the file.
func (h *HighWater) Close() error { return h.file.Close() }
