package idfile

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// minDuckMemory holds a few CSV buffers or Parquet pages.
const minDuckMemory = 64 << 20

// A duck is a DuckDB of its own for one file.
type duck struct {
	db   *sql.DB
	conn *sql.Conn
}

// A duckError is DuckDB's whole message. It prints as the first line, without the echo of our SQL.
type duckError string

func (e duckError) Error() string {
	line, _, _ := strings.Cut(string(e), "\n")
	return "DuckDB: " + strconv.Quote(line)
}

func (r *Reader) openDuck(ctx context.Context) (*duck, error) {
	// One thread keeps the rows in order, so that the error is always that of the first bad id.
	db, err := sql.Open("duckdb", fmt.Sprintf("?autoinstall_known_extensions=false&autoload_known_extensions=false"+
		"&threads=1&temp_directory=&enable_external_file_cache=false&memory_limit=%dB", max(r.MemoryBytes, minDuckMemory)))
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return &duck{db, conn}, nil
}

func (d *duck) close() {
	_ = d.conn.Close()
	_ = d.db.Close()
}

// descriptorPath names an open file. DuckDB never sees a user's file name, in which it would find
// globs, URLs, a home directory and Hive partitions.
func descriptorPath(f *os.File) string { return fmt.Sprintf("/dev/fd/%d", f.Fd()) }

// scan calls visit for each row of two text expressions, a value and its label. The driver holds a
// query's whole result in memory, so the rows leave through a function that the query calls.
func (d *duck) scan(ctx context.Context, expressions, from string, visit func(value, label []byte, null bool) error, args ...any) error {
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	result, err := duckdb.NewTypeInfo(duckdb.TYPE_BOOLEAN)
	if err != nil {
		return err
	}
	v := &visitor{visit: visit, config: duckdb.ScalarFuncConfig{
		InputTypeInfos: []duckdb.TypeInfo{text, text}, ResultTypeInfo: result, Volatile: true, SpecialNullHandling: true,
	}}
	if err := duckdb.RegisterScalarUDF(d.conn, "visit", v); err != nil {
		return err
	}
	_, err = d.conn.ExecContext(ctx, fmt.Sprintf("SELECT count(visit(%s)) FROM %s", expressions, from), args...)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case v.err != nil:
		return v.err
	case err != nil && strings.HasPrefix(err.Error(), "Out of Memory"):
		return fmt.Errorf("%w; raise --memory", duckError(err.Error()))
	case err != nil:
		return duckError(err.Error())
	}
	return nil
}

type visitor struct {
	config       duckdb.ScalarFuncConfig
	visit        func(value, label []byte, null bool) error
	value, label []byte
	err          error // kept here because only its text would come back through DuckDB
}

func (v *visitor) Config() duckdb.ScalarFuncConfig { return v.config }

func (v *visitor) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{ChunkContextExecutor: func(_ context.Context, state *duckdb.ChunkIteratorState) error {
		if v.err == nil {
			v.err = v.visitChunk(state.GetInputChunk())
		}
		return v.err
	}}
}

func (v *visitor) visitChunk(chunk *duckdb.DataChunk) error {
	var views [2]duckdb.VectorView[string]
	for i := range views {
		vector, err := chunk.GetVector(i)
		if err != nil {
			return err
		}
		if views[i], err = duckdb.GetVectorView[string](vector); err != nil {
			return err
		}
	}
	for row := range views[0].Len() {
		value, valid, err := views[0].GetValueBorrowed(row)
		if err != nil {
			return err
		}
		label, _, err := views[1].GetValueBorrowed(row)
		if err != nil {
			return err
		}
		v.value, v.label = append(v.value[:0], value...), append(v.label[:0], label...)
		if err := v.visit(v.value, v.label, !valid); err != nil {
			return err
		}
	}
	return nil
}
