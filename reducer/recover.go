package reducer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/internal/vfs"
)

func (r *Reducer) path(names ...string) string {
	return filepath.Join(r.opts.Dir, filepath.Join(names...))
}

// recover brings the directory back to its last commit, and the memory to what
// was acknowledged since.
func (r *Reducer) recover() error {
	for _, step := range []func() error{r.openCommit, r.openHistory, r.openLogs, r.openCursors, r.forgetOldRuns, r.openHolds, r.recallIDs, r.replay} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// openCommit makes the commit file before the id, so a directory with an id
// and no commit has lost it, and is not taken for a new one.
func (r *Reducer) openCommit() error {
	disk := r.opts.fs
	if err := disk.MakeDir(r.opts.Dir); err != nil {
		return err
	}
	id, idErr := vfs.ReadFile(disk, r.path("id"))
	if idErr == nil {
		if _, err := vfs.ReadFile(disk, r.path("commit")); err != nil {
			return fmt.Errorf("cannot tell what was counted: %w", err)
		}
	}
	m, at, err := mark.Open(disk, r.path("commit"), 0, 0, 0)
	if err != nil {
		return err
	}
	r.commitMark, r.committed, r.closers = m, commit{at[0], at[1], at[2]}, append(r.closers, m)

	if idErr == nil && r.opts.Cluster != nil {
		r.held.handedOver = r.now().UnixMilli() // the last run may have, and not lived to say so
	}
	if errors.Is(idErr, fs.ErrNotExist) {
		id = []byte(randomID(16) + "\n")
		idErr = vfs.WriteFile(disk, r.path("id"), id)
	}
	if r.id = strings.TrimSpace(string(id)); idErr == nil && !namePattern.MatchString(r.id) {
		return fmt.Errorf("%s does not hold a reducer's id", r.path("id"))
	}
	return idErr
}

func (r *Reducer) openLogs() (err error) {
	open := func(name string, committed int64) (l *seglog.Log) {
		if err == nil {
			if l, err = seglog.Open(r.opts.fs, r.path(name), committed); err == nil {
				r.closers = append(r.closers, l)
			}
		}
		return l
	}
	r.journal, r.outbox, r.idLog = open("journal", r.committed.journal), open("outbox", r.committed.outbox), open("ids", r.committed.ids)
	if err != nil {
		return err
	}
	return errors.Join(r.outbox.Truncate(r.committed.outbox), r.idLog.Truncate(r.committed.ids), r.journal.Trim(r.committed.journal))
}

// openCursors starts a new sink at the first event that any other still lacks.
// A sink that is no longer configured is forgotten only if it has them all.
func (r *Reducer) openCursors() error {
	disk, dir := r.opts.fs, r.path("cursors")
	if err := disk.MakeDir(dir); err != nil {
		return err
	}
	known, err := disk.List(dir)
	if err != nil {
		return err
	}
	known = slices.DeleteFunc(known, func(name string) bool { return !namePattern.MatchString(name) })
	start := r.committed.outbox
	if len(known) == 0 {
		start = r.outbox.Start()
	}
	var retired []string
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(r.opts.Sinks)), func(name string) bool { return slices.Contains(known, name) })
	for _, name := range append(known, added...) {
		file := filepath.Join(dir, name)
		m, at, err := mark.Open(disk, file, start)
		if err != nil {
			return err
		}
		r.closers, start = append(r.closers, m), min(start, at[0])
		switch sink := r.opts.Sinks[name]; {
		case at[0] < r.outbox.Start() || at[0] > r.committed.outbox:
			return fmt.Errorf("%s needs events from position %016x, which %s does not hold; were files removed or restored?", file, at[0], r.path("outbox"))
		case sink != nil:
			r.cursors = append(r.cursors, &cursor{name, sink, m, at[0]})
		case at[0] < r.committed.outbox:
			return fmt.Errorf("events still wait for the %s sink, which is no longer configured; configure it until they are delivered, or remove %s to go on without", name, file)
		default:
			retired = append(retired, file)
		}
	}
	for _, file := range retired {
		if err := disk.Remove(file); err != nil {
			return err
		}
	}
	return errors.Join(disk.SyncDir(dir), r.outbox.Trim(start))
}

func (r *Reducer) recallIDs() error {
	oldest := time.Now().Add(-r.opts.RememberIDs)
	var unwanted int64
	err := r.idLog.Read(r.idLog.Start(), r.idLog.End(), func(record []byte, end int64) error {
		ids, err := decodeIDRun(record, end)
		if len(r.pastIDs) == 0 && ids.newest.Before(oldest) {
			unwanted = end
		} else {
			r.pastIDs = r.pastIDs.with(ids, r.opts.RememberIDs)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.idLog.Trim(unwanted)
}

// replay counts the batches that were acknowledged after the last cut, under
// today's rules. No sink has seen anything of them.
func (r *Reducer) replay() error {
	r.live = newGeneration(r.committed.journal)
	replayed := 0
	err := r.journal.Read(r.committed.journal, r.journal.End(), func(record []byte, end int64) (err error) {
		b, memory := batches.Get().(*batch), lease{used: new(atomic.Int64)}
		defer b.release()
		defer memory.release()
		var body []byte
		if b.envelope, body, err = parseEnvelope(record); err != nil {
			return err
		}
		if body, err = memory.decompress(body, b.encoding); err != nil {
			return err
		}
		if err := b.decode(body, nil); err != nil {
			return err
		}
		r.live.owed.add(b.receivedMS, b.timeMS)
		// If this cut fails, as on a full disk, the reducer must still start and
		// deliver; the cut is tried again then, and reported.
		if replayed++; r.count(b, end) && r.cutErr == nil {
			_ = r.cut()
		}
		return nil
	})
	if err == nil && replayed > 0 {
		r.opts.Logger.Info("replayed the journal", "batches", replayed)
	}
	return err
}
