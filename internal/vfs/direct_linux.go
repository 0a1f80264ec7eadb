package vfs

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	block        = 4096    // direct writes start and end on a multiple, in memory and in the file
	directBuffer = 1 << 20 // what waits for Sync, at most
	reserveStep  = 1 << 20
)

// directFile gathers appends in memory, and writes them past the page cache when
// they are synced. For a journal, which is almost never read, filling and
// freeing that cache is three quarters of the CPU that writing takes.
//
// Space is reserved as bytes are appended, so that a full disk is an error of
// WriteAt, which a log gets over, and not of Sync, which it does not.
type directFile struct {
	diskFile

	writing sync.Mutex // held around each write to the file, and taken before mu
	spare   []byte
	err     error // of a write, whose bytes are lost

	mu       sync.Mutex
	start    int64  // a multiple of block
	tail     []byte // the file from start to its end
	reserved int64
}

func (d disk) CreateJournal(name string) (File, error) {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC|unix.O_DIRECT, 0o640)
	if errors.Is(err, unix.EINVAL) {
		return d.Create(name) // the file system has no direct I/O
	} else if err != nil {
		return nil, err
	}
	direct := &directFile{diskFile: diskFile{f}, tail: aligned(), spare: aligned()}
	if errors.Is(direct.reserve(1), unix.EOPNOTSUPP) {
		_ = f.Close() // nothing was written
		return d.Create(name)
	}
	return direct, nil
}

func aligned() []byte {
	buf := make([]byte, directBuffer+block)
	skip := int(-uintptr(unsafe.Pointer(&buf[0])) % block)
	return buf[skip : skip : skip+directBuffer]
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

func (f *directFile) reserve(end int64) (err error) {
	for _, unit := range []int64{reserveStep, block} { // the second, for the last of a disk
		if end <= f.reserved {
			return nil
		}
		to := roundUp(end, unit)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, f.reserved, to-f.reserved)
		}
		if err == nil {
			f.reserved = to
			return nil
		}
	}
	return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
}

func (f *directFile) WriteAt(p []byte, off int64) (n int, err error) {
	for {
		f.mu.Lock()
		if off+int64(n) != f.start+int64(len(f.tail)) {
			err = &fs.PathError{Op: "write", Path: f.Name(), Err: errors.New("a journal is only appended to")}
		} else if err = f.reserve(off + int64(len(p))); err == nil {
			more := min(len(p)-n, directBuffer-len(f.tail))
			f.tail, n = append(f.tail, p[n:n+more]...), n+more
		}
		f.mu.Unlock()
		if err == nil && n < len(p) {
			err = f.flush()
		}
		if err != nil || n == len(p) {
			return n, err
		}
	}
}

// flush writes the tail, padded with zeros. Its last, partial block stays, to be
// written again with what follows.
func (f *directFile) flush() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.mu.Lock()
	out, at := f.tail, f.start
	whole := len(out) / block * block
	f.tail, f.start, f.spare = append(f.spare[:0], out[whole:]...), at+int64(whole), out
	f.mu.Unlock()

	padded := out[:roundUp(int64(len(out)), block)]
	clear(padded[len(out):])
	if f.err == nil {
		_, f.err = f.File.WriteAt(padded, at)
	}
	return f.err
}

func (f *directFile) Sync() error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync()
}

// Truncate lets appends go on only if it cuts nothing that has been written out.
func (f *directFile) Truncate(size int64) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if size >= f.start {
		f.tail = f.tail[:min(size-f.start, int64(len(f.tail)))]
	} else if f.err == nil {
		f.err = &fs.PathError{Op: "write", Path: f.Name(), Err: errors.New("the journal was cut short")}
	}
	f.reserved = 0 // truncating gives it up
	return errors.Join(f.File.Truncate(size), f.reserve(size), f.err)
}
