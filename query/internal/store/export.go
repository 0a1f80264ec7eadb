package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

// Export writes the rows that touch a range, from one snapshot, into a directory
// that is empty or absent.
func (s *Store) Export(ctx context.Context, dir string, from, to time.Time) error {
	dir, err := emptyDir(dir)
	if err != nil {
		return err
	}
	err = s.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, _, err := s.writeParquet(ctx, tx, dir, "part", between(from, to).overlapSQL(), s.Config().Location())
		return err
	})
	if err != nil {
		return fmt.Errorf("exporting to %s: %w", dir, err)
	}
	// As Hadoop's jobs do, to tell a whole export from one that was cut short.
	return vfs.WriteFile(vfs.Disk, filepath.Join(dir, "_SUCCESS"), nil)
}

// emptyDir returns an absolute path, in which DuckDB finds no URL and no home directory.
func emptyDir(dir string) (string, error) {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return dir, vfs.Disk.MakeDir(dir)
}
