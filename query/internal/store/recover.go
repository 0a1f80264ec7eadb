package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
)

// A commit's rows and its checkpoint are one transaction, so any prefix of DuckDB's
// write-ahead log is a store that knows which events it lacks. The feed then reads those
// again, or names a gap. Recovery has only to find such a prefix. Left alone, DuckDB:
//
//   - replays a log that is cut short, or has a damaged length or header, up to the last
//     whole transaction, and says nothing. The high-water mark shows that commits are gone.
//   - refuses to open at an entry that fails its checksum. The log is cut there.
//   - replays a log onto a file that already has its commits, if a crash came during a
//     checkpoint and the log's note of that is lost. It replays a log onto a new file, too.
//     Such a log is set aside whole.
const (
	walName       = fileName + ".wal"
	highWaterName = "high-water" // a [mark.HighWater] of the last commit's number
)

var (
	errOutOfSequence = errors.New("the commits in " + walName + " do not follow those in " + fileName)
	errOrphanedLog   = errors.New(fileName + " is missing, and its log is not")
	corruptEntry     = regexp.MustCompile(`Corrupt WAL file: entry at byte position (\d+)`)
)

// recover opens the database at the last commit before any damage to its log. It reports
// whether there was damage.
func (d *database) recover(log *slog.Logger) (i identity, damaged bool, err error) {
	for {
		i, err = d.open()
		intact, isLog := intactLogBytes(err)
		if !isLog {
			break
		}
		aside, cutErr := d.cutLog(intact)
		if cutErr != nil {
			return i, damaged, errors.Join(err, cutErr)
		}
		damaged = true
		log.Error("the store's log is damaged, and is used only up to there", "error", err, "set_aside", aside)
	}
	if isCorruptFile(err) {
		err = fmt.Errorf("%w; restore a backup, or move this directory away to start with an empty store", err)
	}
	if err != nil {
		return i, damaged, err
	}
	var reached []int64
	d.highWater, reached, err = mark.OpenHighWater(vfs.Disk, filepath.Join(d.dir, highWaterName), 1)
	if err != nil || reached == nil || reached[0] <= d.lastCommit {
		return i, damaged, err
	}
	log.Error("the store has lost its last commits; their events are read again from Kafka, or else named as a gap",
		"dir", d.dir, "commits", reached[0]-d.lastCommit)
	return i, true, d.highWater.Lower(d.lastCommit)
}

// intactLogBytes reports whether a failure to open is the log's fault, and how much of the
// log may be good. A lack of memory or a failed read may pass, and must not cost the log.
func intactLogBytes(err error) (intact int64, isLog bool) {
	if errors.Is(err, errOutOfSequence) || errors.Is(err, errOrphanedLog) {
		return 0, true
	}
	e, ok := errors.AsType[*duckdb.Error](err)
	if !ok || !strings.Contains(e.Msg, "Failure while replaying WAL file") {
		return 0, false
	}
	if match := corruptEntry.FindStringSubmatch(e.Msg); match != nil {
		intact, _ = strconv.ParseInt(match[1], 10, 64) // they are digits
		return intact, true
	}
	return 0, e.Type != duckdb.ErrorTypeOutOfMemory && e.Type != duckdb.ErrorTypeIO
}

func isCorruptFile(err error) bool {
	e, ok := errors.AsType[*duckdb.Error](err)
	return ok && (strings.Contains(e.Msg, "Corrupt database file") || strings.Contains(e.Msg, "not a valid DuckDB database file") ||
		strings.Contains(e.Msg, "Could not read enough bytes"))
}

// cutLog keeps a copy of the log, and then shortens or removes it. So it cannot succeed for ever.
func (d *database) cutLog(size int64) (aside string, _ error) {
	path := filepath.Join(d.dir, walName)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	aside = damage.SetAside(vfs.Disk, d.dir, damage.Name(walName, size, data), data)
	if size == 0 || size >= int64(len(data)) {
		return aside, errors.Join(os.Remove(path), vfs.Disk.SyncDir(d.dir))
	}
	return aside, os.Truncate(path, size) // DuckDB syncs it with the next commit
}

// checkNoLog is for a database that is about to be created.
func (d *database) checkNoLog() error {
	_, err := os.Stat(filepath.Join(d.dir, walName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errOrphanedLog
}

// checkCommits fails unless a database that has just been attached has its commits once
// each, in order, and has all that this process has made.
func (d *database) checkCommits(db *sql.DB) error {
	var last, jumps int64
	err := db.QueryRow(`SELECT coalesce(max(seq), 0), count(*) FILTER (step <> 1)
		FROM (SELECT seq, seq - lag(seq) OVER (ORDER BY rowid) AS step FROM hicam.commits)`).Scan(&last, &jumps)
	switch {
	case err != nil:
		return err
	case jumps > 0:
		_, err := db.Exec("PRAGMA disable_checkpoint_on_shutdown") // or closing would write the log into the file
		return errors.Join(errOutOfSequence, err)
	case last < d.lastCommit:
		// The feed's place in Kafka is past those commits, so its next checkpoint would hide their loss.
		return fmt.Errorf("%s has lost commits while the server ran; restart the server, to go on from there", walName)
	}
	d.lastCommit = last
	return nil
}

// committed notes a commit that is durable.
func (d *database) committed(seq int64) {
	d.lastCommit = seq
	d.highWater.Set(seq)
}
