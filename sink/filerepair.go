package sink

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/hicam/hicam/wire"
)

// lookBack is how far before a Write's own length its first record is sought,
// in case the file is several Writes ahead of the caller's cursor.
const lookBack = 16 << 20

// eventStart is how every line of ours begins.
var eventStart = fmt.Appendf(nil, `{"v":%d,"id":"`, wire.EventVersion)

// readTail returns up to n bytes that end at size.
func readTail(f io.ReaderAt, size, n int64) ([]byte, error) {
	tail := make([]byte, min(size, n))
	_, err := f.ReadAt(tail, size-int64(len(tail)))
	return tail, err
}

// cutTornLine removes an unfinished event from the file's end. It reports
// whether the file ends in anything else that lacks a newline.
func cutTornLine(f diskFile) (unended bool, err error) {
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	tail, err := readTail(f, info.Size(), lookBack)
	if err != nil {
		return false, err
	}
	start := bytes.LastIndexByte(tail, '\n') + 1
	last := tail[start:]
	if len(last) == 0 {
		return false, nil
	}
	// After a power cut, a file can have its new length with zeros for contents.
	text := bytes.TrimRight(last, "\x00")
	var torn bool
	if bytes.HasPrefix(text, eventStart) {
		torn = !json.Valid(last)
	} else if bytes.HasPrefix(eventStart, text) {
		// So little could be anyone's: judge by the line before.
		before := tail[:max(start-1, 0)]
		before = before[bytes.LastIndexByte(before, '\n')+1:]
		torn = bytes.HasPrefix(before, eventStart) || start == 0 && len(text) > 0
	}
	if !torn || start == 0 && int64(len(tail)) < info.Size() {
		return true, nil
	}
	return false, f.Truncate(info.Size() - int64(len(last)))
}

// linesFrom returns the end of the file from the last line that equals the
// first of lines, or nil if there is none near the end.
func linesFrom(f io.ReaderAt, size int64, lines []byte) ([]byte, error) {
	tail, err := readTail(f, size, int64(len(lines))+lookBack)
	if err != nil {
		return nil, err
	}
	i := bytes.LastIndex(tail, lines[:bytes.IndexByte(lines, '\n')+1])
	if i < 0 || i > 0 && tail[i-1] != '\n' {
		return nil, nil
	}
	return tail[i:], nil
}
