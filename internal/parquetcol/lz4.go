package parquetcol

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/pierrec/lz4/v4"
)

func init() {
	raw, _ := compress.GetCodec(compress.Codecs.Lz4Raw) // which Arrow always has
	compress.RegisterCodec(compress.Codecs.Lz4, hadoopLZ4{raw})
}

// hadoopLZ4 decodes Parquet's codec LZ4 as Spark and Hive write it, which Arrow leaves out.
//
// A page is a series of blocks. Each block is its unpacked length, and then as many chunks as
// fill that. Each chunk is its packed length, and then plain LZ4. A length is 4 bytes, big-endian.
type hadoopLZ4 struct {
	compress.Codec // completes the interface; Arrow reads only through DecodeWithError
}

var errFraming = errors.New("an LZ4 page is damaged, or not framed as Hadoop does it; write the file with another codec")

func (hadoopLZ4) DecodeWithError(dst, src []byte) ([]byte, error) {
	filled, blockEnd := 0, 0
	for len(src) >= 4 {
		length := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if filled == blockEnd {
			blockEnd += length
			continue
		}
		if length > len(src) || blockEnd > len(dst) {
			return nil, errFraming
		}
		n, err := lz4.UncompressBlock(src[:length], dst[filled:blockEnd])
		if err != nil {
			return nil, errFraming
		}
		filled += n
		src = src[length:]
	}
	if len(src) > 0 || filled != len(dst) {
		return nil, errFraming
	}
	return dst, nil
}
