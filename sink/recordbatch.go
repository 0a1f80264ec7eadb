package sink

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batchEncoder writes Kafka's record batch (magic 2) into buffers that it
// reuses. A client library's producer does work for each record, and costs
// several times as much; BenchmarkKafkaWrite in e2e compares them.
type batchEncoder struct{ plain, out []byte }

// encode returns the chosen records as one batch. The bytes are good until
// the next call.
func (e *batchEncoder) encode(records []Record, chosen []int32, now time.Time) []byte {
	plain := e.plain[:0]
	for delta, i := range chosen {
		r := &records[i]
		key, value := len(r.Key), len(r.Value)
		plain = binary.AppendVarint(plain, int64(3+varintLen(delta)+varintLen(key)+key+varintLen(value)+value))
		plain = append(plain, 0, 0) // attributes, timestamp delta
		plain = binary.AppendVarint(plain, int64(delta))
		plain = append(binary.AppendVarint(plain, int64(key)), r.Key...)
		plain = append(binary.AppendVarint(plain, int64(value)), r.Value...)
		plain = append(plain, 0) // headers
	}
	e.plain = plain

	const none = ^uint64(0)
	be := binary.BigEndian
	out := be.AppendUint64(e.out[:0], 0) // base offset
	lengthAt := len(out)
	out = be.AppendUint32(out, 0)
	out = be.AppendUint32(out, ^uint32(0)) // leader epoch
	out = append(out, 2)                   // magic
	crcAt := len(out)
	out = be.AppendUint32(out, 0)
	out = be.AppendUint16(out, uint16(kgo.CodecSnappy))
	out = be.AppendUint32(out, uint32(len(chosen)-1))   // last offset delta
	out = be.AppendUint64(out, uint64(now.UnixMilli())) // first timestamp
	out = be.AppendUint64(out, uint64(now.UnixMilli())) // greatest timestamp
	out = be.AppendUint64(out, none)                    // producer id
	out = be.AppendUint16(out, ^uint16(0))              // producer epoch
	out = be.AppendUint32(out, ^uint32(0))              // base sequence
	out = be.AppendUint32(out, uint32(len(chosen)))

	// One bare Snappy block, as librdkafka writes it; Java's client reads that too.
	out = slices.Grow(out, s2.MaxEncodedLen(len(plain)))
	out = out[:len(out)+len(s2.EncodeSnappy(out[len(out):cap(out)], plain))]

	be.PutUint32(out[lengthAt:], uint32(len(out)-lengthAt-4))
	be.PutUint32(out[crcAt:], crc32.Checksum(out[crcAt+4:], castagnoli))
	e.out = out
	return out
}

// varintLen is the size of n, which is not negative, as a zigzag varint.
func varintLen(n int) int {
	size := 1
	for n >>= 6; n > 0; n >>= 7 {
		size++
	}
	return size
}
