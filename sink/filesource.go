package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	filePollInterval = 100 * time.Millisecond
	markBytes        = 1 << 10
)

// fileSource reads a regular file. It keeps no bytes between reads, so it is
// not misled when the writer takes an unfinished line back.
type fileSource struct {
	path   string
	follow bool
	pos    *position
	log    *slog.Logger

	file  *os.File // nil until it exists
	end   int64    // its size when it was opened
	lines lineSplitter
	buf   []byte
	ended bool
}

func openFileSource(cfg ReaderConfig, pos *position) (source, error) {
	if info, err := os.Stat(cfg.File); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory, not an events file", cfg.File)
	} else if err == nil && !info.Mode().IsRegular() {
		return openPipeSource(cfg.File)
	}
	s := &fileSource{path: cfg.File, follow: cfg.Follow, pos: pos, log: cfg.Logger, buf: make([]byte, maxLineBytes)}
	s.lines.name = cfg.File
	err := s.open()
	if cfg.Follow && errors.Is(err, fs.ErrNotExist) {
		s.log.Info("waiting for the events file to be created", "path", s.path)
		err = nil
	} else if err == nil && cfg.FromEnd && !pos.fileBegun {
		err = s.skipToEnd()
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	pos.fileBegun = true
	return s, nil
}

func (s *fileSource) open() error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	s.file = file
	s.end, err = file.Seek(0, io.SeekEnd)
	return err
}

// skipToEnd goes to the start of the line that is being written.
func (s *fileSource) skipToEnd() error {
	tail, err := readTail(s.file, s.end, maxLineBytes)
	if err != nil {
		return err
	}
	s.pos.fileOffset = s.end - int64(len(tail)) + int64(bytes.LastIndexByte(tail, '\n')+1)
	s.pos.fileMark, err = s.mark()
	return err
}

// mark hashes the bytes before the offset. If that changes, the file is another.
func (s *fileSource) mark() (uint64, error) {
	before, err := readTail(s.file, s.pos.fileOffset, markBytes)
	return xxhash.Sum64(before), err
}

func (s *fileSource) read(ctx context.Context, out *collector) error {
	if s.ended {
		return io.EOF
	}
	if s.file == nil {
		if err := s.open(); errors.Is(err, fs.ErrNotExist) {
			return sleep(ctx, filePollInterval)
		} else if err != nil {
			return err
		}
	}
	// Asked before reading: the old file is left only once it was read to its
	// end after the writer had moved on.
	replaced := s.follow && s.replaced()

	at, buf := s.pos.fileOffset, s.buf
	if !s.follow {
		buf = buf[:max(0, min(int64(len(buf)), s.end-at))]
	}
	n, err := s.file.ReadAt(buf, at)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if mark, err := s.mark(); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if at > 0 && (err != nil || mark != s.pos.fileMark) {
		out.gap(s.path, time.Now(), fmt.Sprintf("it was replaced or cut short since byte %d was read; reading it from the beginning", at))
		s.restart()
		return nil
	}

	last := n < len(s.buf) && (!s.follow || replaced)
	used := s.lines.split(buf[:n], at, last, out)
	if used > 0 {
		s.pos.fileOffset += int64(used)
		if used >= markBytes {
			s.pos.fileMark = xxhash.Sum64(buf[used-markBytes : used])
		} else if s.pos.fileMark, err = s.mark(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	switch {
	case last && replaced:
		s.restart()
		return s.close()
	case last:
		s.ended = true
	case used == 0:
		return sleep(ctx, filePollInterval)
	}
	return nil
}

func (s *fileSource) restart() {
	s.pos.fileOffset, s.pos.fileMark, s.lines.overlong = 0, 0, false
}

// replaced reports whether the path now names another file that has been
// written to. An empty one may be the rotator's, with the writer not yet there.
func (s *fileSource) replaced() bool {
	held, heldErr := s.file.Stat()
	named, err := os.Stat(s.path)
	return heldErr == nil && err == nil && !os.SameFile(held, named) && named.Size() > 0
}

func (s *fileSource) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	s.file = nil
	return err
}
