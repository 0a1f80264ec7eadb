package main

import (
	"context"
	"database/sql"
	"fmt"

	_ "github.com/duckdb/duckdb-go/v2" // the driver
)

// queries each give one number. Making touches every text and keeps none.
type queries struct{ sample, making, count string }

func duckDBQueries(j job) queries {
	from := func(first uint64) string {
		return fmt.Sprintf(`FROM (SELECT (%[1]d + i * %[2]d::UBIGINT %% %[1]d)::BIGINT::VARCHAR AS id
			FROM (SELECT (CASE WHEN p %% 5 = 4 THEN p // 5 * %[3]d %% (p - p // 5) ELSE p - p // 5 END)::UBIGINT AS i
			FROM positions WHERE p >= %[4]d))`, textSpan, textStride, repeatStride, first)
	}
	key := "id"
	if j.Hash {
		key = "hash(id)"
	}
	return queries{
		sample: "SELECT sum(id::BIGINT)::BIGINT " + from(sampleStart(j.IDs)),
		making: "SELECT sum(strlen(id))::BIGINT " + from(0),
		count:  "SELECT count(DISTINCT " + key + ") " + from(0),
	}
}

func duckDBJob(ctx context.Context, j job, o *outcome) error {
	db, err := sql.Open("duckdb", fmt.Sprintf("?threads=%d&preserve_insertion_order=false&autoinstall_known_extensions=false&autoload_known_extensions=false", j.Threads))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	// One thread reads a range(), and then aggregates it too. A table is read by all, and
	// consecutive numbers in a file take next to no room.
	_, err = db.ExecContext(ctx, fmt.Sprintf(`ATTACH 'positions.duckdb' AS file;
		CREATE OR REPLACE TABLE file.positions AS FROM range(%d) r(p); CHECKPOINT file;
		CREATE VIEW positions AS FROM file.positions`, streamLength(j.IDs)))
	if err != nil {
		return err
	}
	q := duckDBQueries(j)
	if err := db.QueryRowContext(ctx, "SELECT version(), ("+q.sample+")").Scan(&o.Version, &o.Sample); err != nil {
		return err
	}
	if err := o.Making.spend(func() error { return db.QueryRowContext(ctx, q.making).Scan(new(uint64)) }); err != nil {
		return err
	}
	return o.Work.spend(func() error { return db.QueryRowContext(ctx, q.count).Scan(&o.Count) })
}

func clickHouseQueries(j job) queries {
	from := func(first uint64) string {
		return fmt.Sprintf(`FROM (SELECT toString(%[1]d + i * %[2]d %% %[1]d) AS id
			FROM (SELECT toUInt64(number - intDiv(number, 5)) AS fresh,
				if(number %% 5 = 4, intDiv(number, 5) * %[3]d %% greatest(fresh, 1), fresh) AS i
			FROM numbers_mt(%[4]d, %[5]d))) SETTINGS max_threads = %[6]d`,
			textSpan, textStride, repeatStride, first, streamLength(j.IDs)-first, j.Threads)
	}
	key := "id"
	if j.Hash {
		key = "xxHash64(id)"
	}
	return queries{
		sample: "SELECT sum(toUInt64(id)) " + from(sampleStart(j.IDs)),
		making: "SELECT sum(length(id)) " + from(0),
		count:  "SELECT uniqExact(" + key + ") " + from(0),
	}
}

// clickHouseScript takes the three queries and prints an outcome. One connection serves
// them all, so that starting the engine is in no figure.
const clickHouseScript = `
import json, sys, time
import chdb

connection = chdb.connect(":memory:")

def run(query):
    cpu, start = time.process_time_ns(), time.monotonic_ns()
    value = int(connection.query(query, "CSV").bytes())
    return value, {"CPU": time.process_time_ns() - cpu, "Wall": time.monotonic_ns() - start}

(sample, _), (_, making), (count, work) = map(run, sys.argv[1:])
connection.close()
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM:"))
print(json.dumps({"Sample": sample, "Making": making, "Count": count, "Work": work,
                  "PeakRSS": peak, "Version": chdb.engine_version}))
`
