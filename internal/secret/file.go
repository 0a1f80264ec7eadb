package secret

import (
	"os"
	"slices"
	"sync"
)

// File is a value made from files, and made again when they change. It has no goroutine, and is safe
// for concurrent use.
type File[T any] struct {
	load   func() (T, error)
	failed func(error)
	paths  []string

	mu    sync.Mutex
	seen  []os.FileInfo // nil for a missing file
	value T
}

// Watch loads the value, and fails if load does. A later failure goes to failed, if that is not nil,
// once for each change of the files.
func Watch[T any](load func() (T, error), failed func(error), paths ...string) (*File[T], error) {
	f := &File[T]{load: load, failed: failed, paths: paths}
	f.seen = f.stat() // before reading, so that a change in between is noticed
	var err error
	if f.value, err = load(); err != nil {
		return nil, err
	}
	return f, nil
}

// Get returns the last good value: a certificate and its key are seldom replaced at one instant. It
// costs a stat of each file.
func (f *File[T]) Get() T {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now := f.stat(); !slices.EqualFunc(now, f.seen, unchanged) {
		f.seen = now
		if value, err := f.load(); err == nil {
			f.value = value
		} else if f.failed != nil {
			f.failed(err)
		}
	}
	return f.value
}

func (f *File[T]) stat() []os.FileInfo {
	infos := make([]os.FileInfo, len(f.paths))
	for i, path := range f.paths {
		infos[i], _ = os.Stat(path) // load reports the error
	}
	return infos
}

// unchanged compares identity as well, since Kubernetes rotates a secret by turning a symbolic link,
// and the mode, since mending that makes a file readable.
func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
