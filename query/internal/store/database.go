package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query/internal/ask"
)

var (
	errClosed  = errors.New("the store is closed")
	errEvicted = ask.Errorf(ask.ErrLimit, "stopped, as new events could not be stored, most likely for lack of memory; ask for a shorter range or fewer tags, or raise --query-memory")
)

// database is DuckDB. The holder of Store.writing uses it directly; all others
// take a lease, which that holder can end.
type database struct {
	dir    string
	memory int64

	gate   sync.RWMutex // read-locked by each lease
	sql    *sql.DB      // nil after a failure to reopen
	leases context.Context
	evict  context.CancelCauseFunc
	closed bool

	lastCommit int64 // its number
	highWater  *mark.HighWater
}

func (d *database) open() (identity, error) {
	if strings.Contains(d.dir, "?") {
		return identity{}, errQuestionMark
	}
	if err := vfs.Disk.MakeDir(d.dir); err != nil {
		return identity{}, err
	}
	// The file is attached, since the driver would read a "%" or "#" in its path as part of a URL.
	attached := false
	connector, err := duckdb.NewConnector(fmt.Sprintf("?autoinstall_known_extensions=false&autoload_known_extensions=false"+
		"&allow_community_extensions=false&enable_external_file_cache=false&threads=%d&memory_limit=%dB&wal_autocheckpoint=%dB",
		min(int64(runtime.GOMAXPROCS(0)), max(1, d.memory>>27)), d.memory, min(d.memory/8, 64<<20)),
		func(conn driver.ExecerContext) (err error) {
			if attached {
				_, err = conn.ExecContext(context.Background(), "USE hicam", nil)
			}
			return err
		})
	if err != nil {
		return identity{}, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0) // none of those made before the file is attached may stay
	i, err := d.attach(db)
	if err != nil {
		return i, errors.Join(err, db.Close())
	}
	attached = true
	db.SetMaxIdleConns(2 * maxRunning)
	d.sql = db
	d.leases, d.evict = context.WithCancelCause(context.Background())
	return i, nil
}

func (d *database) attach(db *sql.DB) (identity, error) {
	path, spill := filepath.Join(d.dir, fileName), filepath.Join(d.dir, "spill")
	// A question that spills must not take the disk from commits.
	free, err := vfs.Disk.Free(d.dir)
	if err != nil {
		return identity{}, err
	}
	// Our SQL puts the smaller side of each join on the right, which statistics cannot tell.
	if _, err := db.Exec(`SET GLOBAL disabled_optimizers = 'join_order,build_side_probe_side,regex_range';
		SET GLOBAL perfect_ht_threshold = 16; SET GLOBAL allocator_flush_threshold = '16MB';
		SET GLOBAL allocator_bulk_deallocation_flush_threshold = '32MB'; SET GLOBAL temp_directory = ` + literal(spill) +
		fmt.Sprintf("; SET GLOBAL max_temp_directory_size = '%dB'", free/4)); err != nil {
		return identity{}, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := d.checkNoLog(); err != nil {
			return identity{}, err
		}
		if err := create(db, path); err != nil {
			return identity{}, err
		}
	}
	if _, err := db.Exec("ATTACH " + literal(path) + " AS hicam (TYPE duckdb)"); err != nil {
		return identity{}, err
	}
	if err := os.RemoveAll(spill); err != nil { // what a crash left
		return identity{}, err
	}
	i, err := readIdentity(db)
	if err != nil {
		return i, err
	}
	return i, d.checkCommits(db)
}

// lease runs use, whose context also ends if the writer needs the database to itself.
func (d *database) lease(ctx context.Context, use func(context.Context, *sql.DB) error) error {
	d.gate.RLock()
	defer d.gate.RUnlock()
	if d.sql == nil {
		return errClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	leases := d.leases
	defer context.AfterFunc(leases, func() { cancel(context.Cause(leases)) })()
	err := use(ctx, d.sql)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// snapshot runs use in a lease and a transaction.
func (d *database) snapshot(ctx context.Context, use func(context.Context, *sql.Tx) error) error {
	return d.lease(ctx, func(ctx context.Context, db *sql.DB) error {
		return transact(ctx, db, func(tx *sql.Tx) error { return use(ctx, tx) })
	})
}

// alone ends all leases, and runs use before any other starts. It reopens the
// database first if DuckDB has given it up, as it does when a disk fills.
func (d *database) alone(use func() error) error {
	if d.closed {
		return errClosed
	}
	d.evict(errEvicted)
	d.gate.Lock()
	defer d.gate.Unlock()
	if d.works() {
		d.leases, d.evict = context.WithCancelCause(context.Background())
		return use()
	}
	if d.sql != nil {
		_ = d.sql.Close() // it has nothing to save
		d.sql = nil
	}
	if _, err := d.open(); err != nil {
		return err
	}
	return use()
}

func (d *database) works() bool {
	if d.sql == nil {
		return false
	}
	_, err := readIdentity(d.sql)
	return err == nil
}

func (d *database) close() error {
	if !d.closed && d.highWater != nil {
		_ = d.highWater.Close() // it is never synced
	}
	d.closed = true
	if d.sql == nil {
		return nil
	}
	d.evict(errClosed)
	d.gate.Lock()
	defer d.gate.Unlock()
	db := d.sql
	d.sql = nil
	return db.Close()
}

// transact commits what use does, unless it fails. Nothing interrupts the commit itself.
func transact(ctx context.Context, db *sql.DB, use func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err := use(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow scans each row of a query into dest, and then calls visit.
func eachRow(ctx context.Context, q querier, query string, dest []any, visit func(), args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(dest...); err == nil {
			visit()
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
