// Package vfstest is a file system in memory that fills up, fails and loses
// power on demand.
package vfstest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/hicam/hicam/internal/vfs"
)

// ErrCrashed is the result of every change after the power is cut.
var ErrCrashed = errors.New("the power is off")

// sector is the unit in which unsynced data survives a crash or does not. It
// is smaller than a disk's, so that small records tear too.
const sector = 32

// FS implements vfs.FS. Directories always exist.
type FS struct {
	mu       sync.Mutex
	names    map[string]*inode
	durable  map[string]*inode
	changes  int
	crashAt  int
	failAt   int
	capacity int64
	syncErr  error
}

type inode struct{ data, synced []byte }

// New returns an empty file system with room to spare.
func New() *FS {
	return &FS{names: map[string]*inode{}, durable: map[string]*inode{}, capacity: 1 << 40}
}

func (m *FS) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// CrashAt cuts the power at the nth change from now, counting from 1.
func (m *FS) CrashAt(n int) { m.locked(func() { m.crashAt = m.changes + n }) }

// FailAt makes the nth change from now, and only that, fail with EIO.
func (m *FS) FailAt(n int) { m.locked(func() { m.failAt = m.changes + n }) }

// Heal calls off CrashAt and FailAt. After a crash, that leaves what a killed
// process would: all that it wrote, synced or not.
func (m *FS) Heal() { m.locked(func() { m.crashAt, m.failAt = 0, 0 }) }

// Tripped reports whether the change given to CrashAt or FailAt has come.
func (m *FS) Tripped() (tripped bool) {
	m.locked(func() { tripped = m.changes >= max(m.crashAt, m.failAt) })
	return tripped
}

// SetFree leaves room for n more bytes.
func (m *FS) SetFree(n int64) { m.locked(func() { m.capacity = m.used() + n }) }

// FailSyncs makes files' syncs return err, until it is called with nil.
func (m *FS) FailSyncs(err error) { m.locked(func() { m.syncErr = err }) }

func (m *FS) used() (n int64) {
	for _, f := range m.names {
		n += int64(len(f.data))
	}
	return n
}

// Reboot returns what a disk could hold after losing power now: all that was
// synced and, unless rng is nil, a random part of the rest.
func (m *FS) Reboot(rng *rand.Rand) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	survives := func() bool { return rng != nil && rng.IntN(4) > 0 }
	all := maps.Clone(m.durable)
	maps.Copy(all, m.names)
	after := New()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f := m.durable[name]
		if survives() {
			f = m.names[name]
		}
		if f == nil {
			continue
		}
		data := slices.Clone(f.synced)
		if survives() {
			data = resize(data, len(f.data))
		}
		for at := 0; at < min(len(data), len(f.data)); at += sector {
			if survives() {
				copy(data[at:], f.data[at:min(at+sector, len(f.data))])
			}
		}
		after.names[name] = &inode{data, slices.Clone(data)}
	}
	after.durable = maps.Clone(after.names)
	return after
}

func resize(data []byte, n int) []byte {
	if n <= len(data) {
		return data[:n]
	}
	return append(data, make([]byte, n-len(data))...)
}

// change applies f, unless this is the moment to fail.
func (m *FS) change(f func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes++
	if m.crashAt > 0 && m.changes >= m.crashAt {
		return ErrCrashed
	}
	if m.changes == m.failAt {
		return syscall.EIO
	}
	return f()
}

// Create implements vfs.FS.
func (m *FS) Create(name string) (vfs.File, error) {
	f := &file{m, &inode{}}
	if err := m.change(func() error { m.names[name] = f.inode; return nil }); err != nil {
		return nil, err
	}
	return f, nil
}

// CreateJournal implements vfs.FS.
func (m *FS) CreateJournal(name string) (vfs.File, error) { return m.Create(name) }

// Open implements vfs.FS.
func (m *FS) Open(name string) (vfs.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names[name] == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return &file{m, m.names[name]}, nil
}

// Remove implements vfs.FS.
func (m *FS) Remove(name string) error {
	return m.change(func() error {
		if m.names[name] == nil {
			return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrNotExist}
		}
		delete(m.names, name)
		return nil
	})
}

// Rename implements vfs.FS.
func (m *FS) Rename(from, to string) error {
	return m.change(func() error {
		m.names[to] = m.names[from]
		delete(m.names, from)
		return nil
	})
}

// List implements vfs.FS.
func (m *FS) List(dir string) (names []string, _ error) {
	m.locked(func() {
		for name := range m.names {
			if filepath.Dir(name) == dir {
				names = append(names, filepath.Base(name))
			}
		}
	})
	slices.Sort(names)
	return names, nil
}

// Files returns the paths of all files, sorted.
func (m *FS) Files() (names []string) {
	m.locked(func() { names = slices.Sorted(maps.Keys(m.names)) })
	return names
}

// MakeDir implements vfs.FS.
func (m *FS) MakeDir(string) error { return nil }

// SyncDir implements vfs.FS.
func (m *FS) SyncDir(dir string) error {
	return m.change(func() error {
		maps.DeleteFunc(m.durable, func(name string, _ *inode) bool { return filepath.Dir(name) == dir })
		for name, f := range m.names {
			if filepath.Dir(name) == dir {
				m.durable[name] = f
			}
		}
		return nil
	})
}

// Free implements vfs.FS.
func (m *FS) Free(string) (n int64, _ error) {
	m.locked(func() { n = m.capacity - m.used() })
	return n, nil
}

type file struct {
	fs *FS
	*inode
}

func (f *file) ReadAt(p []byte, off int64) (n int, err error) {
	f.fs.locked(func() { n = copy(p, f.data[min(int(off), len(f.data)):]) })
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.fs.change(func() error {
		room := int64(len(f.data)) + f.fs.capacity - f.fs.used()
		f.data = resize(f.data, max(len(f.data), int(min(off+int64(len(p)), room))))
		if n = copy(f.data[min(int(off), len(f.data)):], p); n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *file) Size() (n int64, _ error) {
	f.fs.locked(func() { n = int64(len(f.data)) })
	return n, nil
}

func (f *file) Truncate(size int64) error {
	return f.fs.change(func() error { f.data = resize(f.data, int(size)); return nil })
}

func (f *file) Sync() error {
	return f.fs.change(func() error {
		if f.fs.syncErr == nil {
			f.synced = append(f.synced[:0], f.data...)
		}
		return f.fs.syncErr
	})
}

func (f *file) Close() error { return nil }
