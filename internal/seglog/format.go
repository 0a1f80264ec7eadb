package seglog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	magic   = "HLOG"
	version = 1

	segmentHeaderSize = 16
	recordHeaderSize  = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A salt is a random number for each segment. It seeds the checksum of record
// headers, so that a sender's bytes cannot pass for one.
type salt uint32

func newSegmentHeader() ([]byte, salt) {
	s := rand.Uint32()
	h := binary.LittleEndian.AppendUint32([]byte(magic), version)
	h = binary.LittleEndian.AppendUint32(h, s)
	return binary.LittleEndian.AppendUint32(h, crc32.Checksum(h, castagnoli)), salt(s)
}

// parseSegmentHeader returns an error only for an intact header of another version.
func parseSegmentHeader(file string, h []byte) (s salt, intact bool, err error) {
	if len(h) < segmentHeaderSize || string(h[:4]) != magic ||
		binary.LittleEndian.Uint32(h[12:]) != crc32.Checksum(h[:12], castagnoli) {
		return 0, false, nil
	}
	if v := binary.LittleEndian.Uint32(h[4:]); v != version {
		return 0, false, fmt.Errorf("%s has format version %d, and this release reads version %d", file, v, version)
	}
	return salt(binary.LittleEndian.Uint32(h[8:])), true, nil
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

// saltOf returns the one salt under which a record header at pos passes its
// checksum. It runs the CRC backwards, from its result to its seed.
func saltOf(h []byte, pos int64) salt {
	crc := ^binary.LittleEndian.Uint32(h[12:])
	for _, b := range slices.Backward(h[:12]) {
		for range 8 {
			shiftedOut := crc >> 31 // a step sets the top bit only by applying the polynomial
			crc = (crc^shiftedOut*crc32.Castagnoli)<<1 | shiftedOut
		}
		crc ^= uint32(b)
	}
	return salt(^crc ^ uint32(pos&math.MaxUint32))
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
