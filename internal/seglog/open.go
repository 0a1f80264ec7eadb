package seglog

import (
	"strconv"
	"strings"
	"sync"

	"github.com/hicam/hicam/internal/vfs"
)

// Open opens or creates the log in dir, and cuts off what a crash left half
// written. The caller knows that the log once reached position durable: a bad or
// missing record before it is damage, which stays in the log for [Log.Read] to
// report, and new records follow it.
func Open(fs vfs.FS, dir string, durable int64) (*Log, error) {
	if err := fs.MakeDir(dir); err != nil {
		return nil, err
	}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	l := &Log{fs: fs, dir: dir}
	l.idle = sync.NewCond(&l.mu)
	for _, name := range names {
		digits, isLog := strings.CutSuffix(name, ".log")
		if base, err := strconv.ParseInt(digits, 16, 64); err == nil && isLog && len(digits) == 16 {
			l.bases = append(l.bases, base)
		}
	}
	end := durable
	if len(l.bases) > 0 {
		if end, err = l.findEnd(durable); err != nil {
			return nil, err
		}
	}
	// This also syncs what a killed process wrote and never synced, before
	// anyone is told that it is durable.
	if err := l.cutAt(end); err != nil {
		return nil, err
	}
	return l, nil
}

// findEnd returns the first position, at or past all that is known to have been
// durable, at which the last segment has no intact record.
func (l *Log) findEnd(durable int64) (int64, error) {
	seg, err := loadSegment(l.fs, l.file(l.last()), l.last())
	if err != nil {
		return 0, err
	}
	end := max(durable, seg.base)
	for r := range seg.records(seg.base) {
		// A record vouches for all that was synced before it was written.
		if r.pos <= end {
			end = max(end, r.end)
		} else if r.synced > end {
			end = seg.endOfRun(r.synced)
		}
	}
	return end, nil
}
