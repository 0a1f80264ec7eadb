package sets

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Backup makes dir a consistent copy, checkpoint included, that Open takes as its Dir.
// On the store's own file system the large files are hard links. Commits go on meanwhile.
func (s *Store) Backup(ctx context.Context, dir string) error {
	st, unpin := s.pin()
	defer unpin()
	if err := s.fs.MakeDir(filepath.Join(dir, runsDir)); err != nil {
		return err
	}
	done := map[uint64]bool{}
	for file := range st.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !done[file] {
			if err := linkOrCopy(s.packs.path(file), filepath.Join(dir, runsDir, runFile(file))); err != nil {
				return err
			}
		}
		done[file] = true
	}
	return writeState(s.fs, dir, st)
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }() // only read
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Sync(), dst.Close())
}
