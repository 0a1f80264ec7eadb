package sink

import (
	"context"
	"errors"
	"io"
	"os"
)

// pipeSource reads until the writers have gone. It has no place to resume from
// and no end to start at; only the ids seen carry over.
type pipeSource struct {
	file  *os.File
	lines lineSplitter
	buf   []byte // from byte at of the stream; the first used bytes are the last batch's
	at    int64
	used  int
	ended bool
}

func openPipeSource(path string) (source, error) {
	file, err := openForStream(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return &pipeSource{file: file, lines: lineSplitter{name: path}, buf: make([]byte, 0, maxLineBytes)}, nil
}

func (s *pipeSource) read(ctx context.Context, out *collector) error {
	if s.ended {
		return io.EOF
	}
	if err := awaitReadable(ctx, s.file); err != nil {
		return err
	}
	s.buf = append(s.buf[:0], s.buf[s.used:]...)
	s.at, s.used = s.at+int64(s.used), 0
	n, err := s.file.Read(s.buf[len(s.buf):cap(s.buf)])
	if s.ended = errors.Is(err, io.EOF); err != nil && !s.ended {
		return err
	}
	s.buf = s.buf[:len(s.buf)+n]
	s.used = s.lines.split(s.buf, s.at, s.ended, out)
	return nil
}

func (s *pipeSource) close() error { return s.file.Close() }
