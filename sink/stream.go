package sink

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// standardStreams are used through their descriptors. Opening them by name
// fails for a socket or another user's pipe, and loses a file's offset.
var standardStreams = map[string]int{"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2, "/dev/fd/1": 1, "/dev/fd/2": 2}

func isStream(path string) bool {
	if _, ok := standardStreams[path]; ok {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// stream writes lines to something that cannot take them back.
type stream struct {
	path    string
	file    *os.File // nil while a named pipe has no reader
	regular bool     // a standard stream that leads to a file
	// pending is what an interrupted write has yet to send of the records up to
	// and including the one with the key through.
	pending, through []byte
}

func openStream(path string) (*stream, error) {
	s := &stream{path: path}
	err := s.open()
	if info, statErr := os.Stat(path); statErr == nil && info.Mode()&fs.ModeNamedPipe != 0 && errors.Is(err, syscall.ENXIO) {
		return s, nil
	}
	return s, err
}

func (s *stream) open() (err error) {
	if s.file, err = openForStream(s.path, os.O_WRONLY); err != nil {
		return err
	}
	info, err := s.file.Stat()
	s.regular = err == nil && info.Mode().IsRegular()
	return nil
}

func (s *stream) write(ctx context.Context, records []Record) error {
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	if s.through != nil {
		records = records[1+slices.IndexFunc(records, func(r Record) bool { return bytes.Equal(r.Key, s.through) }):]
	}
	for _, r := range records {
		s.pending = append(append(s.pending, r.Value...), '\n')
	}
	if len(records) > 0 {
		s.through = append(s.through[:0], records[len(records)-1].Key...)
	}
	if err := s.drain(ctx); err != nil {
		if errors.Is(err, syscall.EPIPE) {
			// What the reader left in the pipe is gone, so its successor gets all of this Write.
			s.pending, s.through = nil, nil
			_ = s.close()
		}
		return err
	}
	if s.regular {
		if err := s.file.Sync(); err != nil {
			return err
		}
	}
	s.through = nil
	return nil
}

// drain writes in pieces that a ready pipe takes whole and at once. They end at
// a newline where they can, so that a log on the same pipe splits no line.
func (s *stream) drain(ctx context.Context) error {
	rest := s.pending
	defer func() { s.pending = append(s.pending[:0], rest...) }()
	for len(rest) > 0 {
		piece := rest
		if !s.regular {
			piece = rest[:min(len(rest), pipeBuf())]
			if i := bytes.LastIndexByte(piece, '\n'); i >= 0 {
				piece = piece[:i+1]
			}
			if err := awaitWritable(ctx, s.file); err != nil {
				return err
			}
		}
		n, err := s.file.Write(piece)
		rest = rest[n:]
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	s.file = nil
	return err
}
