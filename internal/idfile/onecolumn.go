package idfile

import (
	"bytes"
	"fmt"
	"slices"
)

// oneColumn guards text that is read as a single column only because nothing said otherwise. Any
// line can show that it is a table, since a title may stand above one; its rows must not pass as ids.
type oneColumn struct {
	delimiter [256]bool
	trailing  string // delimiters that may end a line, as a spreadsheet pads its rows
}

func newOneColumn(delimiters, trailing string) *oneColumn {
	o := &oneColumn{trailing: trailing}
	for _, d := range []byte(delimiters) {
		o.delimiter[d] = true
	}
	return o
}

func (o *oneColumn) check(line []byte) error {
	if !slices.ContainsFunc(line, func(c byte) bool { return o.delimiter[c] }) {
		return nil
	}
	row := bytes.TrimRight(bytes.TrimFunc(line, isPadding), o.trailing)
	var tried [256]bool
	for _, c := range row {
		if !o.delimiter[c] || tried[c] {
			continue
		}
		tried[c] = true
		if fields, _ := splitRow(string(row), c); len(fields) > 1 {
			if bytes.IndexByte(line, 0) >= 0 {
				return checkText(line)
			}
			return fmt.Errorf("%s may be one id or a row of columns split by %q. For a table, name a --column, "+
				"with --skip-lines N if a title is above it; for whole lines, add --format lines", quote(string(row)), c)
		}
	}
	return nil
}
