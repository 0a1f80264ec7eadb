package seglog

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/hicam/hicam/internal/vfs"
)

// Open opens or creates the log in dir, and cuts off what a crash left half
// written. The caller knows that the log once reached position durable: a bad
// record before it is damage, and a log with no segment left resumes there.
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

func (l *Log) findEnd(durable int64) (int64, error) {
	base := l.last()
	data, err := readAll(l.fs, l.file(base))
	if err != nil {
		return 0, err
	}
	// A header is synced before any record follows it, so alone it may be torn.
	pos := base
	if len(bytes.TrimRight(data, "\x00")) > segmentHeaderSize {
		salt, err := parseSegmentHeader(l.file(base), data)
		if err != nil {
			return 0, err
		}
		rest := data[segmentHeaderSize:]
		for n := recordLength(rest, salt, pos); n > 0; n = recordLength(rest, salt, pos) {
			rest, pos = rest[n:], pos+int64(n)
		}
		durable = max(durable, lastDurable(rest, salt, pos))
	}
	if pos < durable {
		return 0, &CorruptError{l.file(base), offset(base, pos), fmt.Sprintf(
			"no valid record is there, yet the log was durable for %d bytes more", durable-pos)}
	}
	return pos, nil
}

// recordLength returns the size of the intact record that data starts with, or 0.
func recordLength(data []byte, s salt, pos int64) int {
	if len(data) < recordHeaderSize {
		return 0
	}
	h, ok := parseRecordHeader(data, s, pos)
	n := recordHeaderSize + int(h.length)
	if !ok || n > len(data) || crc32.Checksum(data[recordHeaderSize:n], castagnoli) != h.checksum {
		return 0
	}
	return n
}

// lastDurable looks for intact records past a bad one at pos, and returns how
// far they say that the log had been synced.
func lastDurable(rest []byte, s salt, pos int64) (durable int64) {
	for i := 1; i < len(rest); {
		n := recordLength(rest[i:], s, pos+int64(i))
		if n > 0 {
			h, _ := parseRecordHeader(rest[i:], s, pos+int64(i))
			durable = pos + int64(i) - int64(h.unsynced)
		}
		i += max(n, 1)
	}
	return durable
}

func readAll(fs vfs.FS, name string) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // only read
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(f, 0, size), data)
	return data, err
}
