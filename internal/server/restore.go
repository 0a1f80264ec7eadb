package server

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hicam/hicam/internal/tarball"
	"github.com/hicam/hicam/internal/vfs"
)

// Restore unpacks a backup into a data directory that has no stores, whole or not at all.
func Restore(backup io.Reader, dataDir string) error {
	unlock, err := lock(dataDir)
	if err != nil {
		return err
	}
	defer unlock()
	dir := filepath.Join(dataDir, queryDir)
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s already holds stores; move it away, or give another --data-dir", dir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unpacked := dir + ".restoring"
	if err := os.RemoveAll(unpacked); err != nil {
		return err
	}
	if _, err := tarball.Extract(backup, tarball.Backup, unpacked); err != nil {
		return err
	}
	return errors.Join(os.Rename(unpacked, dir), vfs.Disk.SyncDir(dataDir))
}
