package idfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/parquetcol"
)

const minPageLimit = 16 << 20

func (r *Reader) openParquet(content *io.SectionReader) (column *parquetcol.Column, rows int64, err error) {
	file, err := parquetcol.Open(content, max(r.MemoryBytes/3, minPageLimit))
	if err != nil {
		return nil, 0, err
	}
	i, err := r.findColumn(file.Names)
	if err != nil {
		return nil, 0, err
	}
	if column, err = file.Column(i); err != nil {
		return nil, 0, fmt.Errorf("column %s %w", quote(file.Names[i]), err)
	}
	return column, file.Rows, nil
}

// Parquet reads one column of a file, and now and then tells progress what part of it is done.
func (r *Reader) Parquet(ctx context.Context, content *io.SectionReader, progress func(fraction float64)) error {
	column, rows, err := r.openParquet(content)
	if err != nil {
		return err
	}
	var row int64
	binary := binaryColumn{Reader: r}
	err = column.Scan(func(value []byte, null bool) error {
		row++
		if row%(1<<16) == 0 || binary.partials {
			progress(float64(row) / float64(rows))
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		switch {
		case null:
			r.nulls++
			return nil
		case column.Binary:
			return binary.takeBytes(value)
		}
		return r.take(value, false)
	})
	if errors.Is(err, parquetcol.ErrLargePage) {
		return fmt.Errorf("%w; raise --memory", err)
	}
	if err == nil {
		r.summarize()
	}
	return err
}

// A binaryColumn holds partials, as Spark and Hive write them, UUIDs of 16 bytes, or text that an
// older writer did not mark as such. Its first value tells which.
type binaryColumn struct {
	*Reader
	started, partials, uuids bool
}

// isPartial mistakes no id for one: the magic number is not UTF-8, and no partial of UUIDs has 16 bytes.
func (c *binaryColumn) isPartial(value []byte) bool {
	return bytes.HasPrefix(value, []byte("\xDE\xAD\xBE\xEF")) && (len(value) != 16 || c.Type != bitmapagg.UUID && !c.uuids)
}

func (c *binaryColumn) takeBytes(value []byte) error {
	partial := c.isPartial(value)
	if !c.started && len(value) > 0 {
		c.started, c.partials = true, partial
		c.uuids = !partial && !c.Verbatim && c.Type == bitmapagg.Hash64 && len(value) == 16 && checkText(value) != nil
		if c.uuids {
			c.notef("took values of 16 bytes as UUIDs, and hashed their text; --ids uuid keeps every bit")
		}
	}
	switch {
	case partial != c.partials: // an old bitmap among partials would count as one id
		return errors.New("the column holds both partials and other values; convert those to partials, or put them in a file of their own")
	case partial:
		return c.takePartial(value)
	case len(value) == 16 && (c.uuids || c.Type == bitmapagg.UUID):
		return c.take([]byte(uuid.UUID(value).String()), false)
	case !c.Verbatim && !utf8.Valid(value):
		return fmt.Errorf("%s is not text. For UUIDs of 16 bytes, add --ids uuid; to hash any bytes as they are, --verbatim", quote(string(value)))
	}
	return c.take(value, false)
}

func (r *Reader) takePartial(value []byte) error {
	set, err := bitmapagg.Read(bytes.NewReader(value))
	if err != nil {
		return err
	}
	if set.Type() != r.Type {
		return fmt.Errorf("its partial holds %s ids, not %s ids; sets of different types cannot be combined", set.Type(), r.Type)
	}
	if set.Count() > 0 {
		r.ids++
	}
	return r.Merge(set)
}

// PartialType returns the id type of the first value in a Parquet file's column, or 0 if that is no
// partial. If the column is binary and has no values, more is true: another file may tell. Whatever is
// wrong with the file is left for [Reader.Parquet] to report.
func (r *Reader) PartialType(content *io.SectionReader) (t bitmapagg.IDType, more bool) {
	column, _, err := r.openParquet(content)
	if err != nil || !column.Binary {
		return 0, false
	}
	err = column.Scan(func(value []byte, null bool) error {
		if null {
			return nil
		}
		if stored, err := bitmapagg.Open(bytes.NewReader(value), int64(len(value))); err == nil {
			t = stored.Type()
		}
		return io.EOF // which ends the scan
	})
	return t, err == nil
}
