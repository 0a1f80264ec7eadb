// Package parquetcol streams one column of a Parquet file as text, a page at a time.
//
// It uses Arrow's reader. DuckDB's reads neither integers in the encoding BYTE_STREAM_SPLIT nor
// Spark's lz4 codec.
package parquetcol

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const batchRows = 1024

// ErrLargePage is the error for a page above the limit that was given to [Open].
var ErrLargePage = errors.New("a page is too large")

// A File is an open Parquet file. It needs no closing.
type File struct {
	Names []string // of the top-level columns
	Rows  int64

	reader *file.Reader
}

// Open reads the file's footer. A later read refuses a page of more than maxPageBytes, and holds
// three at most: the dictionary, and one page both packed and unpacked.
func Open(content *io.SectionReader, maxPageBytes int64) (_ *File, err error) {
	defer recoverDamage(&err)
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled = true
	properties.MaxCompressedPageSize = maxPageBytes
	properties.MaxUncompressedPageSize = maxPageBytes
	reader, err := file.NewParquetReader(content, file.WithReadProps(properties))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	f := &File{Rows: reader.NumRows(), reader: reader}
	root := reader.MetaData().Schema.Root()
	for i := range root.NumFields() {
		f.Names = append(f.Names, root.Field(i).Name())
	}
	if f.Names == nil {
		return nil, errors.New("has no columns")
	}
	return f, nil
}

// A Column is a top-level column of text, bytes, UUIDs or numbers.
type Column struct {
	Binary bool // its values are bytes that are not marked as text or anything else

	file  *File
	index int // among the leaves of the schema
	scan  chunkScanner
}

// Column returns the column that has the name Names[i]. An error reads on from that name.
func (f *File) Column(i int) (*Column, error) {
	tree := f.reader.MetaData().Schema
	node := tree.Root().Field(i)
	if node.Type() != schema.Primitive || node.RepetitionType() == parquet.Repetitions.Repeated {
		return nil, errors.New("is a list, a map or a struct; ids must be text, whole numbers or UUIDs")
	}
	c := &Column{file: f}
	for tree.ColumnRoot(c.index) != node {
		c.index++
	}
	leaf := tree.Column(c.index)
	c.scan, c.Binary = scannerFor(leaf)
	if c.scan == nil {
		return nil, fmt.Errorf("is of type %s; ids must be text, whole numbers or UUIDs", typeName(leaf))
	}
	return c, nil
}

// A Visitor takes one row's value, which it must not keep.
type Visitor func(value []byte, null bool) error

// Scan visits each row in order. An error names the row, counted from 1.
func (c *Column) Scan(visit Visitor) error {
	var done int64
	counting := func(value []byte, null bool) error {
		if err := visit(value, null); err != nil {
			return err
		}
		done++
		return nil
	}
	for group := range c.file.reader.NumRowGroups() {
		if err := c.scanGroup(group, counting); err != nil {
			return fmt.Errorf("row %d: %w", done+1, err)
		}
	}
	if done != c.file.Rows {
		return fmt.Errorf("is damaged: the column has %d rows, and the footer says %d", done, c.file.Rows)
	}
	return nil
}

func (c *Column) scanGroup(i int, visit Visitor) (err error) {
	defer recoverDamage(&err)
	group := c.file.reader.RowGroup(i)
	if group.NumRows() == 0 {
		return nil
	}
	chunk, err := group.Column(c.index)
	if err != nil {
		return err
	}
	defer func() { _ = chunk.Close() }() // which only releases buffers
	err = c.scan(chunk, visit)
	if cause := chunk.Err(); cause != nil && strings.Contains(cause.Error(), "exceeds configured limit") {
		return fmt.Errorf("%w (%w)", ErrLargePage, cause)
	}
	return err
}

// recoverDamage is deferred around Arrow's reader, which panics at some kinds of damage.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

// A chunkScanner visits the values that a column has in one row group.
type chunkScanner func(file.ColumnChunkReader, Visitor) error

// scanAs returns the scanner for values that are stored as T. The function format appends a
// value's text to a buffer, or returns nil if the value stands for NULL.
func scanAs[T any](format func(buffer []byte, value T) ([]byte, error)) chunkScanner {
	type typedReader interface {
		ReadBatchInPage(rows int64, values []T, definitions, repetitions []int16) (int64, int, error)
	}
	return func(chunk file.ColumnChunkReader, visit Visitor) error {
		values, definitions, buffer := make([]T, batchRows), make([]int16, batchRows), make([]byte, 0, 128)
		present := chunk.Descriptor().MaxDefinitionLevel()
		for chunk.HasNext() {
			rows, count, err := chunk.(typedReader).ReadBatchInPage(batchRows, values, definitions, nil)
			if err != nil {
				return err
			}
			if rows == 0 {
				return errors.New("the file is damaged: a page ends early")
			}
			unvisited := values[:count] // NULLs have a definition level, but no value
			for _, level := range definitions[:rows] {
				var text []byte
				if level == present {
					if text, err = format(buffer, unvisited[0]); err != nil {
						return err
					}
					unvisited = unvisited[1:]
				}
				if err := visit(text, text == nil); err != nil {
					return err
				}
			}
		}
		return chunk.Err()
	}
}
