package sink

import (
	"bytes"
	"errors"
	"fmt"
)

// maxLineBytes is well above wire.MaxEventBytes.
const maxLineBytes = 2 << 20

// lineSplitter turns pieces of an events file into records.
type lineSplitter struct {
	name     string
	overlong bool // in the middle of a line that was reported as too long
}

// split collects the lines of data, which starts at byte at of the file, and
// returns how many bytes it has dealt with. If last, no more will come, so an
// event needs no newline; anything else that lacks one is reported, but is left
// for a reader that resumes, by when its writer may have finished it.
func (l *lineSplitter) split(data []byte, at int64, last bool, out *collector) (used int) {
	skipped := func(why error) { out.skipped(fmt.Sprintf("%s, byte %d", l.name, at+int64(used)), why) }
	for used < len(data) {
		line, _, whole := bytes.Cut(data[used:], []byte{'\n'})
		size := min(len(line)+1, len(data)-used)
		switch {
		case l.overlong:
			l.overlong = !whole
		case len(line) >= maxLineBytes:
			skipped(fmt.Errorf("the line is longer than %d bytes", maxLineBytes))
			l.overlong = true
		case !whole && !last:
			return used
		default:
			// Editors and shells add byte order marks, carriage returns and blank lines.
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")))
			if len(line) == 0 {
				break
			}
			if err := out.add(line[:len(line):len(line)]); err != nil && whole {
				skipped(err)
			} else if err != nil {
				skipped(errors.New("the last line is unfinished"))
				return used
			}
		}
		used += size
	}
	return used
}
