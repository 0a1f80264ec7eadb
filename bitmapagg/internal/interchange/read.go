// Package interchange reads four formats of Roaring bitmaps and writes the portable one.
//
// It never builds a 64-bit bitmap, which would take over 150 bytes for each scattered
// value: the library reads and writes the 32-bit bitmaps inside, one at a time.
package interchange

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hicam/hicam/bitmapagg/internal/partial"
)

// The names of the formats.
const (
	Roaring32     = "roaring32"
	Roaring64     = "roaring64"
	JavaNavigable = "java-navigable"
	JavaART       = "java-art"
)

var formats = map[string]func(*reader) error{
	Roaring32:     func(r *reader) error { return r.bitmap(0) },
	Roaring64:     (*reader).portable,
	JavaNavigable: (*reader).navigable,
	JavaART:       (*reader).art,
}

var errTooMany = errors.New("too many values")

// A reader passes on values as it reads them, but for those of runs, which wait until all
// the input is known to be good. So a refusal takes time in proportion to the bytes.
type reader struct {
	src     *bufio.Reader
	offset  int64
	ended   bool  // a read has met the end of the input
	failure error // of src, which the library would flatten to text
	scratch []byte

	room uint64 // values left under the limit
	add  func(uint64)
	buckets
	runs []run
}

// A run is the values from first to last inclusive.
type run struct{ first, last uint64 }

// Read calls add for each value, in no order, of the one bitmap that src must hold. After an
// error the caller must discard what it was given.
func Read(src io.Reader, format string, limit uint64, add func(uint64)) error {
	parse, ok := formats[format]
	if !ok {
		return fmt.Errorf("unknown Roaring format %q; use %s, %s, %s or %s", format, Roaring32, Roaring64, JavaNavigable, JavaART)
	}
	r := &reader{src: bufio.NewReader(src), room: limit, add: add}
	start, err := r.src.Peek(16)
	if err != nil && err != io.EOF {
		return fmt.Errorf("reading a %s bitmap: %w", format, err)
	}
	likely := guess(start)
	err = parse(r)
	if err == nil {
		if n, _ := io.ReadFull(r, make([]byte, 1)); n > 0 {
			err = fmt.Errorf("bytes follow its end at byte %d, as when files are joined or the format is another", r.offset-1)
		}
	} else if r.ended {
		err = fmt.Errorf("truncated after %d bytes", r.offset)
	} else {
		err = fmt.Errorf("before byte %d: %w", r.offset, err)
	}
	switch {
	case r.failure != nil:
		return fmt.Errorf("reading a %s bitmap at byte %d: %w", format, r.offset, r.failure)
	case errors.Is(err, errTooMany):
		return fmt.Errorf("the %s bitmap has more than %d values, which is the limit; split it", format, limit)
	case err != nil && likely != "" && likely != format:
		return fmt.Errorf("invalid %s bitmap: it looks like %s (%w)", format, likely, err)
	case err != nil:
		return fmt.Errorf("invalid %s bitmap: %w", format, err)
	}
	for _, b := range r.waiting {
		r.expand(b)
	}
	for _, run := range r.runs {
		for i := range run.last - run.first + 1 {
			add(run.first + i)
		}
	}
	return nil
}

// guess names what a file probably is from its first 16 bytes, for error messages alone.
func guess(start []byte) string {
	cookieAt := func(at int) bool {
		return len(start) >= at+4 && (string(start[at:at+4]) == "\x3A\x30\x00\x00" || string(start[at:at+2]) == "\x3B\x30")
	}
	switch {
	case bytes.HasPrefix(start, []byte(partial.Magic)):
		return "a partial"
	case bytes.HasPrefix(start, []byte("\x1F\x8B\x08")):
		return "gzip"
	case cookieAt(0):
		return Roaring32
	case cookieAt(12) || string(start) == "\x00\x00\x00\x00\x00\x00\x00\x00":
		return Roaring64
	case cookieAt(9) || len(start) == 5 && string(start[1:]) == "\x00\x00\x00\x00":
		return JavaNavigable
	case string(start) == "\x00" || len(start) == 16 && start[0] == 1 && string(start[5:9]) == "\x00\x00\x00\x00" && start[9] <= artLeaf:
		return JavaART
	}
	return ""
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	r.offset += int64(n)
	if err == io.EOF {
		r.ended = r.ended || n < len(p)
	} else if err != nil {
		r.failure = err
	}
	return n, err
}

// next returns n bytes, which are valid until the next call.
func (r *reader) next(n int) ([]byte, error) {
	if n > cap(r.scratch) {
		r.scratch = make([]byte, n)
	}
	_, err := io.ReadFull(r, r.scratch[:n])
	return r.scratch[:n], err
}

// number reads a little-endian integer of n bytes.
func (r *reader) number(n int) (uint64, error) {
	var word [8]byte
	b, err := r.next(n)
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:]), err
}

// admit counts n values against the limit.
func (r *reader) admit(n uint64) error {
	if n > r.room {
		return errTooMany
	}
	r.room -= n
	return nil
}
