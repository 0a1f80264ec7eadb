package objects

import (
	"bytes"
	"strconv"
)

// chunks follows the aws-chunked encoding: any number of
//
//	<size in hex>[;chunk-signature=...] CRLF <size bytes> CRLF
//
// up to one of size 0, which checksums may follow.
type chunks struct {
	line []byte // the front of the line so far, which is enough for any size
	left uint64 // of the chunk's data
	done bool
}

const maxSizeLine = 20

func (c *chunks) payload(p []byte) (n int) {
	for len(p) > 0 && !c.done {
		if c.left > 0 {
			data := min(uint64(len(p)), c.left)
			n, p, c.left = n+int(data), p[data:], c.left-data
			continue
		}
		line, rest, ended := bytes.Cut(p, []byte("\n"))
		c.line = append(c.line, line[:min(len(line), maxSizeLine-len(c.line))]...)
		if p = rest; ended {
			c.endLine()
		}
	}
	return n
}

func (c *chunks) endLine() {
	size, _, _ := bytes.Cut(bytes.TrimSpace(c.line), []byte(";"))
	if c.line = c.line[:0]; len(size) == 0 {
		return // the line break after a chunk's data
	}
	var err error
	c.left, err = strconv.ParseUint(string(size), 16, 63)
	c.done = err != nil || c.left == 0 // the store refuses a broken body, so it writes no more
}
