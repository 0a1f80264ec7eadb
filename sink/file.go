package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a sink that appends one line for each record. It expects to be the
// file's only writer.
//
// A regular file is synced by every Write, and holds each event once: a failed
// Write is taken back, and after a crash the records that the file already ends
// with are skipped. If the file is renamed or removed, the next Write starts a
// new one. A pipe, a device or /dev/stdout cannot be read back, so there a crash
// may repeat events.
type File struct {
	path   string
	closed bool
	buf    []byte

	stream *stream // set if the path is no regular file, and then the rest is unused

	file diskFile // nil after a failure, until the next Write
	// fresh says that nothing was written since the file was opened.
	fresh bool
	// unended says that the file's last line, which is not ours to cut, lacks its newline.
	unended bool
	// ahead holds the file's last lines, as far as the caller has yet to repeat them.
	ahead []byte

	wrap func(*os.File) diskFile
}

// diskFile is the seam at which tests make the disk fail.
type diskFile interface {
	io.WriteCloser
	io.ReaderAt
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(int64) error
}

// OpenFile opens or creates the file, and cuts off a last line that a crash left
// unfinished. It does not wait for a named pipe to have a reader.
func OpenFile(path string) (*File, error) {
	return openFile(path, func(f *os.File) diskFile { return f })
}

func openFile(path string, wrap func(*os.File) diskFile) (*File, error) {
	f := &File{path: path, wrap: wrap}
	var err error
	if isStream(path) {
		f.stream, err = openStream(path)
	} else {
		err = f.open()
	}
	if err != nil {
		return nil, fmt.Errorf("events file: %w", err)
	}
	return f, nil
}

func (f *File) open() error {
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	f.file, f.fresh, f.ahead = f.wrap(file), true, nil
	if f.unended, err = cutTornLine(f.file); err == nil {
		err = syncName(f.path)
	}
	if err != nil {
		_ = f.release()
	}
	return err
}

// syncName makes a new file's directory entry durable.
func syncName(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// Write appends the records and syncs them.
func (f *File) Write(ctx context.Context, records []Record) error {
	var err error
	switch {
	case f.closed:
		err = os.ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case len(records) == 0:
	case f.stream != nil:
		err = f.stream.write(ctx, records)
	default:
		if err = f.append(records); err != nil {
			// Opening again repairs whatever could not be taken back.
			_ = f.release()
		}
	}
	if err != nil {
		return fmt.Errorf("events file: %w", err)
	}
	return nil
}

func (f *File) append(records []Record) error {
	size, err := f.followName()
	if err != nil {
		return err
	}
	f.buf = f.buf[:0]
	for _, r := range records {
		f.buf = append(append(f.buf, r.Value...), '\n')
	}
	if f.fresh {
		if f.unended {
			if _, err := f.file.Write([]byte{'\n'}); err != nil {
				return err
			}
			size++
		}
		if f.ahead, err = linesFrom(f.file, size, f.buf); err != nil {
			return err
		}
		f.fresh = false
	}
	lines := f.skipAhead(f.buf)

	// Skipped lines need the sync too: the crash may have come before theirs.
	n, err := f.file.Write(lines)
	if err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		// Another size means that someone else has changed the file since.
		if info, statErr := f.file.Stat(); statErr == nil && info.Size() == size+int64(n) {
			err = errors.Join(err, f.file.Truncate(size))
		}
	}
	return err
}

// followName makes f.file the file that now has the path, and returns its size.
func (f *File) followName() (int64, error) {
	if f.file != nil {
		held, err := f.file.Stat()
		if err != nil {
			return 0, err
		}
		if named, err := os.Stat(f.path); err == nil && os.SameFile(held, named) {
			return held.Size(), nil
		}
		_ = f.release() // all of it is synced
	}
	if err := f.open(); err != nil {
		return 0, err
	}
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// skipAhead returns lines without those at its start that the file already has.
func (f *File) skipAhead(lines []byte) []byte {
	for len(f.ahead) > 0 && len(lines) > 0 {
		n := bytes.IndexByte(lines, '\n') + 1
		if !bytes.HasPrefix(f.ahead, lines[:n]) {
			break
		}
		f.ahead, lines = f.ahead[n:], lines[n:]
	}
	if len(lines) > 0 || len(f.ahead) == 0 {
		f.ahead = nil
	}
	return lines
}

func (f *File) release() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	f.file = nil
	return err
}

// Close closes the file. Nothing is buffered.
func (f *File) Close() error {
	f.closed = true
	if f.stream != nil {
		return f.stream.close()
	}
	return f.release()
}
