package reducer

import (
	"encoding/binary"
	"fmt"

	"github.com/hicam/hicam/bitmapagg"
)

// envelope is what the first receiver decides about a batch, beyond what its
// body says. Only the hold limit changes it, so a replay or a hand-off gives the
// same result whatever the clock or the configuration says by then.
type envelope struct {
	proto      bool
	encoding   encoding
	timeMS     int64 // picks the window
	receivedMS int64
	home       string
	rehomed    bool               // an earlier home may have counted it
	id         []byte             // of a batch that leaves its receiver: the body's, or else minted
	setTypes   []bitmapagg.IDType // of each of the batch's sets
}

// A record in the journal, in a queue of held batches and in a hand-off is an
// envelope, then the body as it was sent:
//
//	version byte | flags byte | encoding byte | time i64 | received i64 |
//	length byte | home | [length u16 | id] | count u32 | id type byte... | body
//
// Numbers are little-endian, and times are Unix milliseconds.
const (
	envelopeVersion = 1
	envelopeFixed   = 3 + 8 + 8 + 1
)

const (
	flagProto = 1 << iota
	flagRehomed
	flagID
	flagsEnd
)

func (e *envelope) appendEnvelope(out []byte) []byte {
	var flags byte
	if e.proto {
		flags |= flagProto
	}
	if e.rehomed {
		flags |= flagRehomed
	}
	if len(e.id) > 0 {
		flags |= flagID
	}
	out = append(out, envelopeVersion, flags, byte(e.encoding))
	out = binary.LittleEndian.AppendUint64(out, uint64(e.timeMS))
	out = binary.LittleEndian.AppendUint64(out, uint64(e.receivedMS))
	out = append(append(out, byte(len(e.home))), e.home...)
	if len(e.id) > 0 {
		out = append(binary.LittleEndian.AppendUint16(out, uint16(len(e.id))), e.id...)
	}
	out = binary.LittleEndian.AppendUint32(out, uint32(len(e.setTypes)))
	for _, t := range e.setTypes {
		out = append(out, byte(t))
	}
	return out
}

var errNoEnvelope = fmt.Errorf("not a batch in an envelope of version %d", envelopeVersion)

// parseEnvelope returns slices of record.
func parseEnvelope(record []byte) (e envelope, body []byte, err error) {
	if len(record) < envelopeFixed || record[0] != envelopeVersion || record[1] >= flagsEnd {
		return e, nil, errNoEnvelope
	}
	flags := record[1]
	e.proto, e.rehomed, e.encoding = flags&flagProto != 0, flags&flagRehomed != 0, encoding(record[2])
	e.timeMS, e.receivedMS = int64(binary.LittleEndian.Uint64(record[3:])), int64(binary.LittleEndian.Uint64(record[11:]))
	homeBytes, rest := int(record[envelopeFixed-1]), record[envelopeFixed:]
	if e.encoding > zstdEncoding || e.timeMS < 0 || len(rest) < homeBytes+4 {
		return e, nil, errNoEnvelope
	}
	e.home, rest = string(rest[:homeBytes]), rest[homeBytes:]
	if flags&flagID != 0 {
		end := 2 + int(binary.LittleEndian.Uint16(rest))
		if len(rest) < end+4 {
			return e, nil, errNoEnvelope
		}
		e.id, rest = rest[2:end], rest[end:]
	}
	sets, rest := int(binary.LittleEndian.Uint32(rest)), rest[4:]
	if len(rest) < sets {
		return e, nil, errNoEnvelope
	}
	for _, t := range rest[:sets] {
		if bitmapagg.IDType(t) < bitmapagg.Hash64 || bitmapagg.IDType(t) > bitmapagg.Integer {
			return e, nil, errNoEnvelope
		}
		e.setTypes = append(e.setTypes, bitmapagg.IDType(t))
	}
	return e, rest[sets:], nil
}
