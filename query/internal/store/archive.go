package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

// Spark and Hive pass over names that start with "_".
const (
	markerName    = "_hicam.json"
	stagingDir    = "_staging"
	supersededDir = "_superseded"
)

// ArchiveMode says what a store does about the archive, if one is configured.
type ArchiveMode int

const (
	// ArchiveOn writes it.
	ArchiveOn ArchiveMode = iota
	// ArchiveOff leaves it to another store.
	ArchiveOff
	// ArchivePaused writes nothing yet, and keeps the rows that the archive lacks as they are.
	ArchivePaused
)

// archive writes out the epochs that ended since the last time, whichever days
// their rows are for, and so takes in late data once. It also sets p.movable,
// since no row may be merged or deleted before the archive has it.
func (p *pass) archive(ctx context.Context) error {
	var written int64 // when files were last added
	if err := p.db.lease(ctx, func(ctx context.Context, db *sql.DB) error {
		return db.QueryRowContext(ctx, "SELECT coalesce(max(epoch), 0), coalesce(arg_max(time, epoch), 0) FROM archived").Scan(&p.archived, &written)
	}); err != nil {
		return err
	}
	dir, mode := p.config.Archive.Dir, ArchiveOn
	if p.Archive != nil {
		mode = p.Archive()
	}
	if mode == ArchiveOff || dir == "" {
		p.movable = p.sealed
		return nil
	}
	p.movable = p.archived
	last := written
	if p.archived == p.sealed {
		last = p.now
	}
	p.metrics.archiveTime.Set(float64(last) / 1000)
	if mode == ArchivePaused || last > p.now-time.Duration(p.config.Archive.Every).Milliseconds() && last <= p.now {
		return nil
	}
	if err := p.extendArchive(ctx, dir, written); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	p.archived, p.movable = p.sealed, p.sealed
	p.metrics.archiveTime.Set(float64(p.now) / 1000)
	return nil
}

func (p *pass) extendArchive(ctx context.Context, dir string, written int64) error {
	staging, first := filepath.Join(dir, stagingDir), p.archived+1
	if err := p.claim(dir); err != nil {
		return err
	}
	unknown, err := unknownFiles(dir, first, written)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	return p.db.snapshot(ctx, func(ctx context.Context, tx *sql.Tx) error {
		files, rows, err := p.writeParquet(ctx, tx, staging, fmt.Sprintf("epoch-%010d-%d", first, p.now),
			fmt.Sprintf("epoch BETWEEN %d AND %d", first, p.sealed), p.config.Location())
		if err != nil {
			return err
		}
		if err := p.supersede(dir, unknown); err != nil {
			return err
		}
		for _, file := range files {
			if err := moveFile(filepath.Join(staging, file), filepath.Join(dir, file)); err != nil {
				return err
			}
			written = p.now
		}
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("DELETE FROM archived; INSERT INTO archived VALUES (%d, %d)", p.sealed, written)); err != nil {
			return err
		}
		p.metrics.archived.Add(float64(rows))
		return os.RemoveAll(staging)
	})
}

type marker struct {
	Version int    `json:"version"`
	Store   string `json:"store"`
}

// claim makes sure that a directory is this store's. Another, such as one rebuilt
// from Kafka, would write the same events again.
func (p *pass) claim(dir string) error {
	path, ours := filepath.Join(dir, markerName), marker{parquetVersion, p.id}
	data, err := vfs.ReadFile(vfs.Disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		if days, _ := fs.Glob(os.DirFS(dir), "day=*"); len(days) > 0 {
			return fmt.Errorf("it has partitions, but no %s; set archive.dir to an empty directory", markerName)
		}
		if err := vfs.Disk.MakeDir(dir); err != nil {
			return err
		}
		data, _ = json.Marshal(ours) // cannot fail
		return vfs.WriteFile(vfs.Disk, path, data)
	}
	var found marker
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", markerName, err)
	case found.Version != ours.Version:
		return fmt.Errorf("the archive has version %d, and this release writes version %d", found.Version, ours.Version)
	case found.Store != ours.Store:
		return errors.New("another store wrote this archive, and the same events could count twice; set archive.dir to an empty directory")
	}
	return nil
}

// unknownFiles returns the files that the store does not know to be there: those of an
// attempt that was cut short, or written after the backup that it was restored from.
//
// The newest of the others must be the store's own. Copies of one store number their
// epochs each for itself, so no copy can tell which of its rows another's files have.
func unknownFiles(dir string, first, written int64) (unknown []string, err error) {
	files, err := fs.Glob(os.DirFS(dir), "day=*/kind=*/epoch-*.parquet")
	var newest, newestWritten int64
	for _, file := range files {
		var epoch, at int64
		if _, err := fmt.Sscanf(filepath.Base(file), "epoch-%d-%d-", &epoch, &at); err != nil {
			continue
		}
		if epoch >= first {
			unknown = append(unknown, file)
		} else if epoch > newest {
			newest, newestWritten = epoch, at
		}
	}
	if newestWritten > written {
		return nil, errors.New("another copy of this store has taken over this archive, and the same events could count twice; " +
			"run this one with --replica, or restore it from a backup of the other")
	}
	return unknown, err
}

// supersede takes files out. They are kept aside, since Kafka may no longer have their events.
func (p *pass) supersede(dir string, files []string) error {
	aside := filepath.Join(dir, supersededDir, time.Now().UTC().Format("20060102T150405.000000Z"))
	for _, file := range files {
		if err := moveFile(filepath.Join(dir, file), filepath.Join(aside, file)); err != nil {
			return err
		}
	}
	if len(files) > 0 {
		p.Logger.Warn("set aside archive files whose rows are being written again, after a crash or a restore", "files", len(files), "to", aside)
	}
	return nil
}

func moveFile(from, to string) error {
	if err := vfs.Disk.MakeDir(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(vfs.Disk.SyncDir(filepath.Dir(to)), vfs.Disk.SyncDir(filepath.Dir(from)))
}
