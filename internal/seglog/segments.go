package seglog

import (
	"errors"
	"io/fs"
)

// Every segment but the active one is durable, and holds the records between
// its base and the next one's. These methods keep it so.

func (l *Log) startSegment() error {
	if err := l.fs.MakeDir(l.dir); err != nil { // it may have been removed since Open
		return err
	}
	f, err := l.fs.CreateJournal(l.file(l.end))
	if err != nil {
		return err
	}
	header, salt := newSegmentHeader()
	if _, err = f.WriteAt(header, 0); err == nil {
		if err = f.Sync(); err == nil {
			err = l.fs.SyncDir(l.dir)
		}
	}
	if err != nil {
		// Left behind, the file would split the log if Truncate went below it.
		l.fail(l.remove(l.end))
		return errors.Join(err, f.Close())
	}
	if len(l.bases) == 0 || l.last() != l.end {
		l.bases = append(l.bases, l.end)
	}
	l.active, l.salt = f, salt
	return nil
}

// seal ends the active segment, or only waits for an fsync that is running. So
// the caller must look at the state again.
func (l *Log) seal() {
	if l.syncing {
		l.idle.Wait()
		return
	}
	// The lock is held throughout, or steady appends would keep this waiting.
	if l.err == nil && l.synced < l.end {
		l.finishSync(l.end, l.active.Sync())
	}
	l.fail(l.active.Close())
	l.active = nil
}

func (l *Log) remove(base int64) error {
	if err := unlessMissing(l.fs.Remove(l.file(base))); err != nil {
		return err
	}
	// One at a time, so that a crash leaves no gap between segments.
	return unlessMissing(l.fs.SyncDir(l.dir))
}

// unlessMissing drops the error that a file is gone. That is damage, which only
// a reader of its records needs to hear of.
func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Trim frees disk space that only records before pos take. It needs none itself.
func (l *Log) Trim(pos int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.active != nil && (pos == l.end || pos-l.last() >= wasteBytes) {
		l.seal()
	}
	for l.err == nil && len(l.bases) > 0 && l.segmentEnd(0) <= pos && (len(l.bases) > 1 || l.active == nil) {
		if l.fail(l.remove(l.bases[0])); l.err == nil {
			l.bases = l.bases[1:]
		}
	}
	return l.err
}

func (l *Log) segmentEnd(i int) int64 {
	if i+1 < len(l.bases) {
		return l.bases[i+1]
	}
	return l.end
}

// Truncate durably discards the records from end on. Nobody may be appending.
func (l *Log) Truncate(end int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if end >= l.end {
		return l.err
	}
	for l.active != nil {
		l.seal()
	}
	if l.err != nil {
		return l.err
	}
	l.fail(l.cutAt(end))
	return l.err
}

// cutAt makes end the durable end of a log that has no active segment.
func (l *Log) cutAt(end int64) error {
	for len(l.bases) > 0 && l.last() >= end {
		if err := l.remove(l.last()); err != nil {
			return err
		}
		l.bases = l.bases[:len(l.bases)-1]
	}
	l.end, l.synced = end, end
	if len(l.bases) == 0 {
		return nil
	}
	f, err := l.fs.Open(l.file(l.last()))
	if err != nil {
		return unlessMissing(err)
	}
	size, err := f.Size()
	if err == nil {
		err = f.Truncate(min(size, offset(l.last(), end))) // damage may have left it shorter
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
