// Package uvarints writes and reads records made of uvarints, in which a string
// or a list begins with its length.
package uvarints

import "encoding/binary"

// Append adds numbers to out.
func Append(out []byte, values ...uint64) []byte {
	for _, v := range values {
		out = binary.AppendUvarint(out, v)
	}
	return out
}

// AppendText adds a string to out.
func AppendText(out []byte, s string) []byte { return append(Append(out, uint64(len(s))), s...) }

// Decoder gives zeros once it has failed.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder reads data.
func NewDecoder(data []byte) *Decoder { return &Decoder{rest: data} }

// Done reports whether all of the data, and no more, has been read.
func (d *Decoder) Done() bool { return !d.failed && len(d.rest) == 0 }

// Number reads any uint64.
func (d *Decoder) Number() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		*d = Decoder{failed: true}
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Int64 reads a number that is not negative as an int64.
func (d *Decoder) Int64() int64 {
	v := int64(d.Number())
	d.failed = d.failed || v < 0
	return v
}

// Length reads the length of a string or list, which the rest must have room for.
func (d *Decoder) Length() int {
	n := d.Number()
	if n > uint64(len(d.rest)) {
		*d = Decoder{failed: true}
		return 0
	}
	return int(n)
}

// Text reads a string.
func (d *Decoder) Text() string {
	n := d.Length()
	s := string(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}
