package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/hicam/hicam/internal/vfs"
)

const (
	version  = 1
	fileName = "metrics.duckdb"
)

// A tier is a table of rows of one resolution.
type tier int8

const (
	windows tier = iota
	hours
	days
)

var tiers = []tier{windows, hours, days}

func (t tier) String() string { return [...]string{"windows", "hours", "days"}[t] }

// schema has no index: DuckDB keeps those in memory, outside its limit. It names
// each large column's compression, which spares DuckDB from trying them all.
func schema() string {
	statements := `
		CREATE TABLE commits (seq BIGINT, state VARCHAR, checkpoint BLOB);
		CREATE TABLE archived (epoch BIGINT, time BIGINT);
		CREATE TABLE catalogue (metric BIGINT, name VARCHAR, kind VARCHAR, tag VARCHAR, place INTEGER);
		CREATE TABLE spans (tier TINYINT, epoch BIGINT, metric BIGINT, start BIGINT, stop BIGINT);
		CREATE TABLE words (start BIGINT, stop BIGINT, place INTEGER, id BIGINT, hash UHUGEINT USING COMPRESSION uncompressed, text VARCHAR USING COMPRESSION fsst);`
	for _, t := range tiers {
		value := "HUGEINT"
		if t == windows {
			value = "BIGINT"
		}
		// low and high are a gauge's min and max, or a bucket's bounds; total is a gauge's sum.
		// ALP suits only short decimals: it makes the bounds of a timer's buckets larger, and slowly.
		statements += fmt.Sprintf(`CREATE TABLE %s (
			epoch BIGINT USING COMPRESSION rle, metric BIGINT USING COMPRESSION rle,
			start BIGINT USING COMPRESSION rle, stop BIGINT USING COMPRESSION rle, value %s USING COMPRESSION bitpacking,
			low DOUBLE USING COMPRESSION rle, high DOUBLE USING COMPRESSION rle, total DOUBLE USING COMPRESSION rle, %s);`, t, value, eachColumn("t%d BIGINT USING COMPRESSION bitpacking"))
	}
	return statements
}

// identity is fixed when a store is made, and shared by its backups.
type identity struct {
	id   string
	seed uint64 // of the words' hashes, so that no sender can aim at a collision
}

func create(db *sql.DB, path string) error {
	return writeDatabase(context.Background(), db, path, func(tx *sql.Tx, name string) error {
		_, err := tx.Exec(fmt.Sprintf(`USE %s; %s
			CREATE TABLE identity AS SELECT %d AS version, '%s' AS id, %d::BIGINT AS seed; USE memory`,
			name, schema(), version, strings.ToLower(rand.Text()[:12]), mathrand.Int64()))
		return err
	})
}

// DuckDB names its log by putting ".wal" before the first "?" in the path, as in a URL.
var errQuestionMark = errors.New(`DuckDB cannot keep a database under a path with a "?"; choose another directory`)

// writeDatabase makes a database that appears at path only once it is whole.
func writeDatabase(ctx context.Context, db *sql.DB, path string, fill func(tx *sql.Tx, name string) error) error {
	if strings.Contains(path, "?") {
		return errQuestionMark
	}
	name, draft := "draft_"+rand.Text(), path+".draft"
	discard := func() error { return errors.Join(os.RemoveAll(draft), os.RemoveAll(draft+".wal")) }
	if err := discard(); err != nil {
		return err
	}
	// Later versions of DuckDB's format lack plain FSST, which writes words in half the time.
	if _, err := db.Exec(fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, STORAGE_VERSION 'v1.2.0')", literal(draft), name)); err != nil {
		return err
	}
	err := transact(ctx, db, func(tx *sql.Tx) error { return fill(tx, name) })
	if err == nil {
		_, err = db.Exec("CHECKPOINT " + name)
	}
	if _, detachErr := db.Exec("DETACH " + name); err != nil || detachErr != nil {
		return errors.Join(err, detachErr, discard())
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return vfs.Disk.SyncDir(filepath.Dir(path))
}

func readIdentity(db *sql.DB) (i identity, err error) {
	var found int
	if err := db.QueryRow("SELECT version FROM hicam.identity").Scan(&found); err != nil {
		return i, fmt.Errorf("%s is not HiCam's: %w", fileName, err)
	}
	if found != version {
		return i, fmt.Errorf("%s has version %d, and this release reads version %d", fileName, found, version)
	}
	err = db.QueryRow("SELECT id, seed FROM hicam.identity").Scan(&i.id, &i.seed)
	return i, err
}

// literal quotes a path, which ATTACH, COPY and SET do not take as a parameter.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
