package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/hicam/hicam/internal/tarball"
	"github.com/hicam/hicam/internal/vfs"
)

// Backup copies the server's backup to w, and checks it on the way.
func (s Server) Backup(ctx context.Context, w io.Writer) error {
	body, err := s.Do(ctx, http.MethodGet, "/v1/backup", nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // only read
	if err := tarball.Check(io.TeeReader(body, w), tarball.Backup); err != nil {
		return err
	}
	_, err = io.Copy(w, body) // the tar's padding
	return err
}

// BackupToFile replaces the file only once the backup is whole and durable.
func (s Server) BackupToFile(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no regular file; name one, or - for standard output", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	if err = s.Backup(ctx, file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return errors.Join(err, file.Cleanup())
	}
	return vfs.Disk.SyncDir(filepath.Dir(path))
}

// Export fills an empty or new directory with the server's Parquet, and returns
// the number of data files. They appear only once all have arrived.
func (s Server) Export(ctx context.Context, dir string, query url.Values) (files int, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return 0, err
	} else if len(entries) > 0 {
		return 0, fmt.Errorf("%s is not empty, and a table over two exports would count twice; name another directory", dir)
	}
	body, err := s.Do(ctx, http.MethodGet, "/v1/export", query, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()         // only read
	arriving := filepath.Join(dir, "_arriving") // Hive and Spark pass over such a name
	if files, err = tarball.Extract(body, tarball.Export, arriving); err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(arriving)
	for _, e := range entries {
		if !e.IsDir() {
			files-- // a marker beside the partitions
		}
		err = errors.Join(err, os.Rename(filepath.Join(arriving, e.Name()), filepath.Join(dir, e.Name())))
	}
	return files, errors.Join(err, os.Remove(arriving), vfs.Disk.SyncDir(dir))
}
