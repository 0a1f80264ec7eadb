package distinct

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

// clickHouse is a value of ClickHouse's AggregateFunction(groupBitmap, UInt64), which is also one
// row of one column in its format RowBinary: the byte 1, a size as a uvarint, and a portable 64-bit
// Roaring bitmap of that size. It is written, and never read.
//
// ClickHouse has a second form, a byte 0 and a list of up to 32 ids. Nothing needs it: its own
// intersections leave small and empty sets in the first.
const clickHouse setfile.Format = "clickhouse"

const clickHouseBitmap = 1

// writeClickHouse puts the bitmap in a temporary file first, because its size precedes it.
func writeClickHouse(ctx context.Context, w io.Writer, src bitmapagg.Source, opts bitmapagg.RoaringOptions) (count uint64, err error) {
	bitmap, err := os.CreateTemp(opts.Sort.TempDir, "hicam-bitmap-")
	if err != nil {
		return 0, err
	}
	named := os.Remove(bitmap.Name()) != nil // Windows does not remove an open file
	defer func() {
		if err = errors.Join(err, bitmap.Close()); named {
			err = errors.Join(err, os.Remove(bitmap.Name()))
		}
	}()
	if count, err = bitmapagg.WriteRoaring(ctx, bitmap, src, opts); err != nil {
		return 0, err
	}
	size, err := bitmap.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if _, err := w.Write(binary.AppendUvarint([]byte{clickHouseBitmap}, uint64(size))); err != nil {
		return 0, err
	}
	_, err = io.Copy(w, io.NewSectionReader(bitmap, 0, size))
	return count, err
}

// startsClickHouse reports whether head is the start of what writeClickHouse writes.
func startsClickHouse(head []byte) bool {
	if len(head) == 0 || head[0] != clickHouseBitmap {
		return false
	}
	_, n := binary.Uvarint(head[1:])
	return n > 0 && setfile.StartsSet(head[1+n:])
}
