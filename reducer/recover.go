package reducer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hicam/hicam/internal/seglog"
	"github.com/hicam/hicam/internal/vfs"
)

func (r *Reducer) path(names ...string) string {
	return filepath.Join(r.opts.Dir, filepath.Join(names...))
}

// recover brings the directory back to its last commit, and the memory to what
// was acknowledged since.
func (r *Reducer) recover() error {
	for _, step := range []func() error{
		r.openCommit, r.openClock, r.openHistory, r.openID, r.refuseIfCopy, r.openLogs, r.openCursors, r.forgetOldRuns, r.openHolds, r.recallIDs, r.replay,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// openID reads the reducer's id, or makes one. Its file has no checksum, so the id that
// an earlier run has recorded comes first.
func (r *Reducer) openID() error {
	file := r.path("id")
	text, err := vfs.ReadFile(r.opts.fs, file)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	found, recorded := strings.TrimSpace(string(text)), r.history.previous().Reducer
	r.newID = missing && recorded == ""
	r.id = cmp.Or(recorded, found)
	if r.newID {
		r.id = randomID(16)
	} else if r.id != found {
		r.noteDamage("the reducer's id is restored", "file", file)
	}
	if !namePattern.MatchString(r.id) {
		return fmt.Errorf("%s does not hold a reducer's id", file)
	}
	if !r.newID && r.opts.Cluster != nil {
		r.held.handedOver = r.now().UnixMilli() // the last run may have, and not lived to say so
	}
	r.history.runs[len(r.history.runs)-1].Reducer = r.id
	if r.id == found {
		return nil
	}
	return vfs.WriteFile(r.opts.fs, file, []byte(r.id+"\n"))
}

func (r *Reducer) openLogs() (err error) {
	r.journalMark, err = openHighWater(r.opts.fs, r.path(highWaterDir, "journal"), r.opts.Window)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, r.journalMark)
	open := func(name string, committed int64) (l *seglog.Log) {
		if err == nil {
			if l, err = seglog.Open(r.opts.fs, r.path(name), committed); err == nil {
				r.closers = append(r.closers, l)
			}
		}
		return l
	}
	r.journal = open("journal", max(r.committed.journal, r.journalMark.end))
	r.outbox, r.idLog = open("outbox", r.committed.outbox), open("ids", r.committed.ids)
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
		fallback := start
		if slices.Contains(known, name) {
			fallback = r.outbox.Start()
		} else if slices.Contains(r.history.previous().Sinks, name) {
			r.noteDamage("a sink's cursor is missing, so it gets the whole outbox again", "file", file)
			fallback = r.outbox.Start()
		}
		m, at, err := r.openMark(file, fallback)
		if err != nil {
			return err
		}
		r.closers, start = append(r.closers, m), min(start, at[0])
		switch sink := r.opts.Sinks[name]; {
		case at[0] > r.committed.outbox:
			return fmt.Errorf("%s is at position %016x, which %s has not reached; were files restored from different times?", file, at[0], r.path("outbox"))
		case sink != nil:
			r.cursors = append(r.cursors, &cursor{name: name, sink: sink, mark: m, pos: at[0]})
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
	m, start, err := r.openMark(r.path("ids.start"), r.idLog.Start())
	if err != nil {
		return err
	}
	r.idsMark, r.closers = m, append(r.closers, m)
	r.idsStart.Store(start[0])
	err = r.idLog.Salvage(start[0], r.idLog.End(), func(record []byte, end int64) error {
		ids, err := decodeIDRun(record, end)
		if err == nil {
			r.clock.Witness(ids.newest)
			r.clock.Resume(ids.newest)
			r.pastIDs = r.pastIDs.with(ids, r.opts.RememberIDs)
		}
		return err
	}, r.skipIDs)
	if err != nil {
		return err
	}
	return r.trimIDs(r.forgetOldIDs())
}

// trimIDs frees the log of ids before a position.
func (r *Reducer) trimIDs(pos int64) error {
	if pos > r.idsStart.Load() {
		if err := r.idsMark.Set(pos); err != nil {
			return r.markFailed(err)
		}
		r.idsStart.Store(pos)
	}
	return r.idLog.Trim(r.idsStart.Load())
}

// replay counts the batches that were acknowledged after the last cut, under
// today's rules. No sink has seen anything of them.
func (r *Reducer) replay() error {
	r.live = newGeneration(r.committed.journal)
	acknowledged := r.journalMark.current() // the cuts of a long replay must not narrow it
	var replayed int
	var windows timeRange
	err := r.journal.Salvage(r.committed.journal, r.journal.End(), func(record []byte, end int64) (err error) {
		b, memory := batches.Get().(*batch), lease{intake: new(intake)}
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
		windows = windows.union(windowAround(b.timeMS, r.opts.Window))
		// If this cut fails, as on a full disk, the reducer must still start and
		// deliver; the cut is tried again then, and reported.
		if replayed++; r.count(b, end) && r.cutErr == nil {
			_ = r.cut()
		}
		return nil
	}, func(e *seglog.CorruptError) error {
		r.live.journalEnd, r.live.dirty = e.To, true // so that a cut moves past it
		windows = windows.union(acknowledged.windows)
		return r.skipBatches("journal", acknowledged, e)
	})
	if err != nil {
		return err
	}
	r.journalMark.reset(r.journal.End(), windows)
	if replayed > 0 {
		r.opts.Logger.Info("replayed the journal", "batches", replayed)
	}
	return nil
}
