package store

import (
	"database/sql/driver"
	"errors"
	"reflect"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// A rawRow is a row of the table of windows, all of whose columns are 8 bytes wide.
type rawRow [firstTagColumn + tagColumns]uint64

const firstTagColumn = 8

// A chunkAppender writes rows straight into DuckDB's vectors. The driver's own
// appender boxes and converts each value, which was a fifth of a commit's time.
type chunkAppender struct {
	appender mapping.Appender
	chunk    mapping.DataChunk
	columns  [len(rawRow{})][]uint64
	rows     int
	err      error
}

// appendWindows adds, within conn's transaction, the rows that fill gives to the appender.
func appendWindows(conn driver.Conn, fill func(*chunkAppender)) error {
	// The driver offers DuckDB's C interface, but not a connection's handle for it.
	handle := mapping.Connection{Ptr: reflect.ValueOf(conn).Elem().FieldByName("conn").FieldByName("Ptr").UnsafePointer()}
	a := &chunkAppender{}
	defer mapping.AppenderDestroy(&a.appender)
	if a.check(mapping.AppenderCreateExt(handle, "hicam", "main", windows.String(), &a.appender)); a.err != nil {
		return a.err
	}
	types := make([]mapping.LogicalType, len(a.columns))
	for i := range types {
		types[i] = mapping.AppenderColumnType(a.appender, mapping.IdxT(i))
		defer mapping.DestroyLogicalType(&types[i])
		if t := mapping.GetTypeId(types[i]); t != mapping.TypeBigInt && t != mapping.TypeDouble {
			return errors.New("the table of windows does not have the columns of its version")
		}
	}
	a.chunk = mapping.CreateDataChunk(types)
	defer mapping.DestroyDataChunk(&a.chunk)
	for i := range a.columns {
		a.columns[i] = unsafe.Slice((*uint64)(mapping.VectorGetData(mapping.DataChunkGetVector(a.chunk, mapping.IdxT(i)))), mapping.VectorSize())
	}
	fill(a)
	if a.send(); a.err == nil {
		a.check(mapping.AppenderFlush(a.appender))
	}
	if a.err != nil {
		mapping.AppenderClear(a.appender) // or it tries again when it is destroyed
	}
	return a.err
}

func (a *chunkAppender) add(row *rawRow) {
	for i, value := range row {
		a.columns[i][a.rows] = value
	}
	if a.rows++; a.rows == len(a.columns[0]) {
		a.send()
	}
}

func (a *chunkAppender) send() {
	if a.err == nil && a.rows > 0 {
		mapping.DataChunkSetSize(a.chunk, mapping.IdxT(a.rows))
		a.check(mapping.AppendDataChunk(a.appender, a.chunk)) // which copies it
	}
	a.rows = 0
}

func (a *chunkAppender) check(state mapping.State) {
	if state == mapping.StateError {
		a.err = errors.New("appending rows: " + mapping.AppenderError(a.appender))
	}
}
