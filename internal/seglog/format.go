package seglog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
)

const (
	magic   = "HLOG"
	version = 1

	segmentHeaderSize = 16
	recordHeaderSize  = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CorruptError reports damage that a crash cannot explain.
type CorruptError struct {
	File    string
	Offset  int64
	Problem string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Problem)
}

// A salt is a random number for each segment. It seeds the checksum of record
// headers, so that a sender's bytes cannot pass for one.
type salt uint32

func newSegmentHeader() ([]byte, salt) {
	s := rand.Uint32()
	h := binary.LittleEndian.AppendUint32([]byte(magic), version)
	h = binary.LittleEndian.AppendUint32(h, s)
	return binary.LittleEndian.AppendUint32(h, crc32.Checksum(h, castagnoli)), salt(s)
}

func parseSegmentHeader(file string, h []byte) (salt, error) {
	if len(h) < segmentHeaderSize || string(h[:4]) != magic ||
		binary.LittleEndian.Uint32(h[12:]) != crc32.Checksum(h[:12], castagnoli) {
		return 0, &CorruptError{file, 0, "it has no valid header"}
	}
	if v := binary.LittleEndian.Uint32(h[4:]); v != version {
		return 0, fmt.Errorf("%s has format version %d, and this release reads version %d", file, v, version)
	}
	return salt(binary.LittleEndian.Uint32(h[8:])), nil
}

type recordHeader struct {
	length   uint32
	unsynced uint32 // bytes before this record that were not yet durable when it was written
	checksum uint32
}

func (r recordHeader) append(dst []byte, s salt, pos int64) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, r.length)
	dst = binary.LittleEndian.AppendUint32(dst, r.unsynced)
	dst = binary.LittleEndian.AppendUint32(dst, r.checksum)
	return binary.LittleEndian.AppendUint32(dst, s.checksum(dst[len(dst)-12:], pos))
}

func parseRecordHeader(h []byte, s salt, pos int64) (r recordHeader, ok bool) {
	r = recordHeader{binary.LittleEndian.Uint32(h), binary.LittleEndian.Uint32(h[4:]), binary.LittleEndian.Uint32(h[8:])}
	return r, r.length > 0 && binary.LittleEndian.Uint32(h[12:]) == s.checksum(h[:12], pos)
}

func (s salt) checksum(fields []byte, pos int64) uint32 {
	return crc32.Update(uint32(s)^uint32(pos&math.MaxUint32), castagnoli, fields)
}
