package reducer

import (
	"encoding/binary"
	"fmt"

	"github.com/hicam/hicam/bitmapagg"
)

// envelope is what the first receiver decides about a batch, beyond what its
// body says. It never changes, so a replay gives the same result whatever the
// clock or the configuration says by then.
type envelope struct {
	proto      bool
	encoding   encoding
	timeMS     int64 // picks the window
	receivedMS int64
	home       string
	setTypes   []bitmapagg.IDType // of each of the batch's sets
}

// A journal record is an envelope, then the body as it was sent:
//
//	version byte | 1 if protobuf, else 0 | encoding byte | time i64 | received i64 |
//	length byte | home | count u32 | id type byte... | body
//
// Numbers are little-endian, and times are Unix milliseconds.
const (
	envelopeVersion = 1
	envelopeFixed   = 3 + 8 + 8 + 1
)

func (e *envelope) appendEnvelope(out []byte) []byte {
	var proto byte
	if e.proto {
		proto = 1
	}
	out = append(out, envelopeVersion, proto, byte(e.encoding))
	out = binary.LittleEndian.AppendUint64(out, uint64(e.timeMS))
	out = binary.LittleEndian.AppendUint64(out, uint64(e.receivedMS))
	out = append(append(out, byte(len(e.home))), e.home...)
	out = binary.LittleEndian.AppendUint32(out, uint32(len(e.setTypes)))
	for _, t := range e.setTypes {
		out = append(out, byte(t))
	}
	return out
}

var errNoEnvelope = fmt.Errorf("not a journal record of version %d", envelopeVersion)

func parseEnvelope(record []byte) (e envelope, body []byte, err error) {
	if len(record) < envelopeFixed || record[0] != envelopeVersion {
		return e, nil, errNoEnvelope
	}
	e.proto, e.encoding = record[1] == 1, encoding(record[2])
	e.timeMS, e.receivedMS = int64(binary.LittleEndian.Uint64(record[3:])), int64(binary.LittleEndian.Uint64(record[11:]))
	homeBytes, rest := int(record[envelopeFixed-1]), record[envelopeFixed:]
	if len(rest) < homeBytes+4 {
		return e, nil, errNoEnvelope
	}
	e.home = string(rest[:homeBytes])
	sets, rest := int(binary.LittleEndian.Uint32(rest[homeBytes:])), rest[homeBytes+4:]
	if len(rest) < sets {
		return e, nil, errNoEnvelope
	}
	for _, t := range rest[:sets] {
		e.setTypes = append(e.setTypes, bitmapagg.IDType(t))
	}
	return e, rest[sets:], nil
}
