package interchange

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"
)

// A bucket is the values that share their high 32 bits.
type bucket struct {
	high uint32
	lows *roaring.Bitmap
}

// buckets is a reader's state for the formats that are made of 32-bit bitmaps.
type buckets struct {
	spare   *roaring.Bitmap
	waiting []bucket
	lows    [256]uint32
}

func (r *reader) portable() error {
	count, err := r.number(8)
	if err != nil {
		return err
	}
	if count > 1<<32 {
		return fmt.Errorf("%d buckets are more than there can be", count)
	}
	return r.sequence(count, binary.LittleEndian, 0)
}

func (r *reader) navigable() error {
	signed, err := r.number(1)
	if err != nil {
		return err
	}
	if signed > 1 {
		return fmt.Errorf("its first byte is %d, not 0 or 1", signed)
	}
	count, err := r.number(4)
	if err != nil {
		return err
	}
	return r.sequence(uint64(bits.ReverseBytes32(uint32(count))), binary.BigEndian, uint32(signed)<<31)
}

// sequence reads buckets, whose high halves must ascend once the bits of flip are inverted.
func (r *reader) sequence(count uint64, order binary.ByteOrder, flip uint32) error {
	previous := int64(-1)
	for range count {
		b, err := r.next(4)
		if err != nil {
			return err
		}
		high := order.Uint32(b)
		if int64(high^flip) <= previous {
			return errors.New("its buckets do not ascend")
		}
		previous = int64(high ^ flip)
		if err := r.bitmap(high); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) bitmap(high uint32) error {
	if r.spare == nil {
		r.spare = roaring.New()
	}
	b, start := bucket{high, r.spare}, r.offset
	if _, err := b.lows.ReadFrom(r); err != nil {
		return err
	}
	if err := b.lows.Validate(); err != nil {
		return err
	}
	count := b.lows.GetCardinality()
	if err := r.admit(count); err != nil {
		return err
	}
	if count > 8*uint64(r.offset-start) { // only runs hold more than a value a bit
		r.waiting, r.spare = append(r.waiting, b), nil
	} else {
		r.expand(b)
	}
	return nil
}

func (r *reader) expand(b bucket) {
	all := b.lows.ManyIterator()
	for n := all.NextMany(r.lows[:]); n > 0; n = all.NextMany(r.lows[:]) {
		for _, low := range r.lows[:n] {
			r.add(uint64(b.high)<<32 | uint64(low))
		}
	}
}

// Write writes a portable 64-bit bitmap. Each must emit the same ascending values every time;
// it is called twice, because the number of buckets comes first.
func Write(dst io.Writer, each func(emit func([]uint64) error) error) error {
	const none = math.MaxUint64
	count, high := uint64(0), uint64(none)
	err := each(func(values []uint64) error {
		for _, v := range values {
			if v>>32 != high {
				count, high = count+1, v>>32
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	// The buffer keeps its first error and returns it from every later call.
	w := bufio.NewWriterSize(dst, 64<<10)
	_, _ = w.Write(binary.LittleEndian.AppendUint64(nil, count))
	lows := roaring.New()
	flush := func() error {
		if lows.IsEmpty() {
			return nil
		}
		defer lows.Clear()
		lows.RunOptimize()
		_, _ = w.Write(binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(high)))
		_, err := lows.WriteTo(w)
		return err
	}
	var batch []uint32
	err = each(func(values []uint64) error {
		for len(values) > 0 {
			if values[0]>>32 != high {
				if err := flush(); err != nil {
					return err
				}
				high = values[0] >> 32
			}
			for batch = batch[:0]; len(values) > 0 && values[0]>>32 == high; values = values[1:] {
				batch = append(batch, uint32(values[0]))
			}
			lows.AddMany(batch)
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	return w.Flush()
}
