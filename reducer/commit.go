package reducer

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
)

// commitFiles hold the same commit, since nothing else tells what was counted. They are
// written in this order, and nothing acts on a commit until both have it. So recovery
// can go by either.
var commitFiles = []string{"commit", "commit.copy"}

// openCommit makes the commit files before the id is, so a directory with an id
// and no commit has lost it, and is not taken for a new one.
func (r *Reducer) openCommit() error {
	disk := r.opts.fs
	if err := disk.MakeDir(r.opts.Dir); err != nil {
		return err
	}
	at, err := mark.Read(disk, r.path(commitFiles[0]), 3)
	if isLost(err) {
		at, err = r.commitFromCopy(err)
	}
	if err != nil {
		return err
	}
	r.committed = commit{at[0], at[1], at[2]}
	for _, name := range commitFiles {
		m, _, err := r.openMark(r.path(name), at...)
		if err != nil {
			return err
		}
		r.commitMarks, r.closers = append(r.commitMarks, m), append(r.closers, m)
	}
	return r.commitMarks[1].Set(at...) // a crash may have come between the two
}

func (r *Reducer) commitFromCopy(lost error) ([]int64, error) {
	at, err := mark.Read(r.opts.fs, r.path(commitFiles[1]), 3)
	if err == nil {
		if errors.Is(lost, fs.ErrNotExist) { // openMark notes the other case
			r.noteDamage("a file is restored from its copy", "error", lost)
		}
		return at, nil
	}
	if _, idErr := vfs.ReadFile(r.opts.fs, r.path("id")); errors.Is(idErr, fs.ErrNotExist) && errors.Is(lost, fs.ErrNotExist) {
		return []int64{0, 0, 0}, nil
	}
	return nil, fmt.Errorf("cannot tell what was counted: %w, and %w", lost, err)
}

func (r *Reducer) storeCommit(c commit) error {
	for _, m := range r.commitMarks {
		if err := m.Set(c.journal, c.outbox, c.ids); err != nil {
			return r.markFailed(err) // only recovery can tell whether the cut happened
		}
	}
	return nil
}

func isLost(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, mark.ErrDamaged) }

// openMark is [mark.Open] that also starts a damaged file afresh.
func (r *Reducer) openMark(file string, fallback ...int64) (*mark.Mark, []int64, error) {
	m, at, err := mark.Open(r.opts.fs, file, fallback...)
	if !errors.Is(err, mark.ErrDamaged) {
		return m, at, err
	}
	r.noteDamage("a file of positions is rebuilt, and nothing is lost", "error", err)
	if err := mark.Reset(r.opts.fs, file, fallback...); err != nil {
		return nil, nil, err
	}
	return mark.Open(r.opts.fs, file, fallback...)
}
