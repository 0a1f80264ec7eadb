package store

import (
	"database/sql"
	"fmt"
	"io/fs"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/hicam/hicam/wire"
)

// checkParquet reads a directory as a partitioned table, in a DuckDB of its own, and compares its sums by day and series.
func checkParquet(t *testing.T, dir string, events []wire.Event) {
	t.Helper()
	link := filepath.Join(t.TempDir(), "table") // DuckDB would find patterns in the name
	must(t, os.Symlink(dir, link))
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	must(t, err)
	defer func() { must(t, db.Close()) }()
	got, want := model{}, model{}
	var (
		day, kind, name string
		entries         duckdb.Composite[[]struct{ Key, Value string }]
		value           *big.Int
		low, high, sum  float64
		gt, le          *float64
	)
	must(t, eachRow(t.Context(), db, `SELECT day::VARCHAR, kind, name, map_entries(tags), value::HUGEINT, coalesce(min, 0), coalesce(max, 0), coalesce(sum, 0), gt, le
		FROM read_parquet(?, hive_partitioning = true)`, []any{&day, &kind, &name, &entries, &value, &low, &high, &sum, &gt, &le}, func() {
		tags := map[string]string{}
		for _, e := range entries.Get() {
			tags[e.Key] = e.Value
		}
		entries = duckdb.Composite[[]struct{ Key, Value string }]{}
		var buckets []wire.Bucket
		if le != nil {
			buckets = []wire.Bucket{{GT: gt, LE: *le, Count: value.Int64()}}
		}
		got.add(fmt.Sprintln(day, kind, name, tags), value, low, high, sum, buckets)
	}, link+"/day=*/kind=*/*.parquet"))
	for _, e := range events {
		want.addEvent(fmt.Sprintln(dateOf(e.WindowStart, time.UTC), e.Kind, e.Name, e.Tags), e)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}

func randomEvents(r *rand.Rand, times ...time.Time) (events []wire.Event) {
	for range 30 {
		e := randomEvent(r, pick(r, times...))
		e.Name = pick(r, "m", "n")
		events = append(events, e)
	}
	return events
}

func TestExport(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	f := newFixture(t, "")
	events := randomEvents(r, noon, noon.AddDate(0, 0, -5), noon.AddDate(0, 0, -50))
	f.commit(events...)
	f.commit(randomEvents(r, noon.AddDate(0, 0, -60), noon.Add(3*time.Hour))...)
	f.wait(0)
	dir := filepath.Join(t.TempDir(), "out")
	must(t, f.Export(t.Context(), dir, noon.AddDate(0, 0, -50), noon.Add(time.Hour)))
	checkParquet(t, dir, events)
	wantError(t, f.Export(t.Context(), dir, noon, noon), "is not empty")
}

func TestArchiveHasEachEventOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	dir := filepath.Join(t.TempDir(), hostileDir)
	on := fmt.Sprintf("archive: {dir: %q}", dir)
	f := newFixture(t, on)
	var events []wire.Event
	commit := func(times ...time.Time) {
		batch := randomEvents(r, times...)
		f.commit(batch...)
		events = append(events, batch...)
	}
	commit(noon)
	f.wait(time.Hour)
	checkParquet(t, dir, events)

	// Late data, and data past retention, waits for the archive.
	commit(noon, noon.AddDate(-2, 0, 0))
	f.wait(time.Minute)
	f.reopen()
	f.wait(time.Hour)
	checkParquet(t, dir, events)

	// While the archive is off, rows that it has and rows that it lacks are rolled up.
	f.configure("")
	f.commit(events[:30]...)
	events = append(events, events[:30]...)
	f.wait(50 * 24 * time.Hour)
	f.configure(on)
	f.wait(time.Hour)
	checkParquet(t, dir, events)

	// A restored store is fed again, in other commits, what the archive already has.
	backup := filepath.Join(t.TempDir(), hostileDir)
	must(t, f.Backup(t.Context(), backup))
	backedUp := len(events)
	for range 2 {
		commit(f.now())
		f.wait(time.Hour)
	}
	f.dir = backup
	f.reopen()
	f.commit(events[backedUp:]...)
	f.wait(time.Hour)
	checkParquet(t, dir, events)
	if kept, _ := fs.Glob(os.DirFS(dir), supersededDir+"/*/day=*/kind=*/*.parquet"); len(kept) == 0 {
		t.Error("the earlier files were not kept")
	}

	other := newFixture(t, on)
	other.commit(counter(noon.AddDate(-2, 0, 0), 1))
	wantError(t, other.tend(t.Context()), "another store wrote this archive")
	other.expect(Question{}, "map[]=1") // not deleted, as it is not archived
	checkParquet(t, dir, events)
}

func TestAnArchiveThatACopyTookOverIsRefused(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	on := fmt.Sprintf("archive: {dir: %q}", dir)
	events := []wire.Event{counter(noon, 1), counter(noon, 10), counter(noon, 100)}
	primary := newFixture(t, on)
	primary.commit(events[0])
	primary.wait(time.Hour)
	must(t, primary.Backup(t.Context(), backup))
	primary.commit(events[1])
	primary.wait(time.Hour)
	must(t, primary.Close())

	standby := openFixture(t, backup, on, MinMemoryBytes, primary.now().Add(time.Hour))
	standby.commit(events[1:]...)
	standby.wait(time.Hour)
	checkParquet(t, dir, events)

	primary.reopen()
	primary.commit(events[2])
	primary.clock.Add(5 * hourMS)
	wantError(t, primary.tend(t.Context()), "another copy of this store")
	checkParquet(t, dir, events)
}

func TestAReplicaDoesNotArchive(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, fmt.Sprintf("archive: {dir: %q}", dir))
	must(t, f.Close())
	o := f.options()
	o.Archive = func() ArchiveMode { return ArchiveOff }
	var err error
	f.Store, err = Open(o)
	must(t, err)
	f.commit(counter(noon, 1))
	f.wait(4 * 24 * time.Hour)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || f.count("hours") != 1 {
		t.Errorf("the archive has %v, and %d rows are rolled up", entries, f.count("hours"))
	}
}

func TestAPausedArchiveLosesNoDetail(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, fmt.Sprintf("archive: {dir: %q}", dir))
	must(t, f.Close())
	var resumed atomic.Bool
	o := f.options()
	o.Archive = func() ArchiveMode {
		if resumed.Load() {
			return ArchiveOn
		}
		return ArchivePaused
	}
	var err error
	f.Store, err = Open(o)
	must(t, err)
	events := []wire.Event{counter(noon, 1)}
	f.commit(events...)
	f.wait(4 * 24 * time.Hour)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || f.count("hours") != 0 {
		t.Errorf("the archive has %v, and %d rows are rolled up", entries, f.count("hours"))
	}
	resumed.Store(true)
	f.wait(time.Hour)
	checkParquet(t, dir, events)
}

// Spark and Hive read a map only in this layout, and no integer wider than 64 bits but as a decimal.
func TestParquetSchema(t *testing.T) {
	f := newFixture(t, "")
	f.commit(counter(noon, 1, "app", "a"))
	dir := t.TempDir()
	must(t, f.Export(t.Context(), dir, noon, noon.Add(time.Hour)))
	var got string
	must(t, f.db.sql.QueryRow("SELECT string_agg(concat_ws(':', name, type, converted_type), ' ') FROM parquet_schema(?)",
		dir+"/day=2026-03-02/kind=counter/part-00000.parquet").Scan(&got))
	const want = "name:BYTE_ARRAY:UTF8 window_start:INT64:INT_64 window_ms:INT64:INT_64 tags:MAP key_value key:BYTE_ARRAY:UTF8 value:BYTE_ARRAY:UTF8 " +
		"value:FIXED_LEN_BYTE_ARRAY:DECIMAL min:DOUBLE max:DOUBLE sum:DOUBLE gt:DOUBLE le:DOUBLE"
	if !strings.HasSuffix(got, want) {
		t.Errorf("got %s", got)
	}
}
