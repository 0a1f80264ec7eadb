// Package vfs is the one seam through which durable state reaches the disk, so
// that a test can fail or crash at any write (see vfstest).
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FS is the part of a file system that HiCam needs. Nothing is durable until
// the file is synced, and no name until its directory is.
type FS interface {
	// Create makes an empty file, in place of any that had the name.
	Create(name string) (File, error)
	// CreateJournal is Create for a file that is only appended to, synced often
	// and seldom read. Others see what was appended only once it is synced, and
	// may see zeros after it.
	CreateJournal(name string) (File, error)
	// Open opens a file that exists, for reading and writing.
	Open(name string) (File, error)
	Remove(name string) error
	Rename(from, to string) error
	// List returns the sorted names in a directory.
	List(dir string) ([]string, error)
	// MakeDir makes a directory and its parents, durably.
	MakeDir(dir string) error
	SyncDir(dir string) error
	// Free returns the bytes that can still be written under dir.
	Free(dir string) (int64, error)
}

// File is an open file. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// WriteFile makes name hold data, durably. After a crash it holds either that
// or what it held before.
func WriteFile(fsys FS, name string, data []byte) error {
	f, err := fsys.Create(name + ".tmp")
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(name+".tmp", name); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// ReadFile returns the contents of a small file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<20))
	return data, errors.Join(err, f.Close())
}

// Disk is the operating system's file system.
var Disk FS = disk{}

type disk struct{}

type diskFile struct{ *os.File }

func open(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag, 0o640)
	if err != nil {
		return nil, err
	}
	return diskFile{f}, nil
}

func (disk) Create(name string) (File, error) { return open(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC) }
func (disk) Open(name string) (File, error)   { return open(name, os.O_RDWR) }
func (disk) Remove(name string) error         { return os.Remove(name) }
func (disk) Rename(from, to string) error     { return os.Rename(from, to) }

func (disk) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func (d disk) MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := d.MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return d.SyncDir(parent)
}

func (disk) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (disk) Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}

func (f diskFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
