package tarball

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/hicam/hicam/internal/vfs"
)

// Extract writes a stream's files durably into a new directory, and returns their
// number. If the stream is not whole, it leaves no directory.
func Extract(r io.Reader, kind Kind, dir string) (files int, err error) {
	if err := os.Mkdir(dir, 0o750); err != nil {
		return 0, err
	}
	files, err = read(r, kind, func(name string, r io.Reader) (string, error) {
		path := filepath.Join(dir, name) // read has seen that it stays inside, and makes no links
		if err := vfs.Disk.MakeDir(filepath.Dir(path)); err != nil {
			return "", err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return "", err
		}
		sum, err := copyAndSum(file, r)
		return sum, errors.Join(err, file.Sync(), file.Close(), vfs.Disk.SyncDir(filepath.Dir(path)))
	})
	if err != nil {
		return 0, errors.Join(err, os.RemoveAll(dir))
	}
	return files, nil
}
