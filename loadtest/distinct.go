package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
)

type distinctCmd struct {
	Cases    []string `default:"hash64,uuid,integer,small,union" enum:"hash64,uuid,integer,small,union,growth,spill" help:"What to measure: hash64 (at --ids and a tenth of it), uuid, integer, small (sets of 10 ids), union (of 90 stored days), growth (HiCam alone, at a tenth of --ids, --ids and ten times it), spill."`
	Peers    []string `default:"map,roaring,duckdb,clickhouse" enum:"map,roaring,duckdb,clickhouse,none" help:"What to compare with: map, roaring, duckdb, clickhouse (needs --python), or none."`
	Python   string   `type:"existingfile" placeholder:"PATH" help:"A Python that has chdb. Without it, ClickHouse is left out."`
	IDs      uint64   `name:"ids" default:"100000000" help:"Distinct ids, in multiples of 10000. The small sets together, and each stored day, get a tenth."`
	Runs     int      `default:"1" help:"Runs of each measurement. The one with the median CPU time is shown."`
	SpillIDs uint64   `name:"spill-ids" default:"3600000000" help:"Distinct ids in the spill case."`
	SpillMiB int64    `name:"spill-mib" default:"4096" help:"The memory budget of the spill case, in MiB."`
	Dir      string   `type:"existingdir" placeholder:"DIR" help:"Where stored days and spills go. Default: the temporary directory."`
	Job      string   `hidden:""`
}

func (c *distinctCmd) Validate() error {
	switch {
	case c.IDs == 0 || c.IDs%10_000 != 0 || c.IDs > maxIDs/10:
		return fmt.Errorf("--ids must be a positive multiple of 10000 up to %d, unlike %d", maxIDs/10, c.IDs)
	case c.SpillIDs == 0 || c.SpillIDs > maxIDs:
		return fmt.Errorf("--spill-ids must be from 1 to %d, unlike %d", maxIDs, c.SpillIDs)
	case c.Runs < 1 || c.SpillMiB < 1:
		return errors.New("--runs and --spill-mib must be at least 1")
	case len(c.Cases) == 0:
		return errors.New("there is nothing to run")
	}
	return nil
}

func (c *distinctCmd) Run(ctx context.Context) error {
	if c.Job != "" {
		return serveJob(ctx, c.Job)
	}
	if c.Python != "" {
		if out, err := exec.CommandContext(ctx, c.Python, "-c", "import chdb").CombinedOutput(); err != nil {
			return fmt.Errorf("--python=%s cannot import chdb: %w\n%s", c.Python, err, out)
		}
	}
	dir, err := os.MkdirTemp(c.Dir, "hicam-loadtest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s := &suite{distinctCmd: c, dir: dir, run: c.inChild}
	s.runCases(ctx)
	// A measurement that failed has no row, and does not cost the others theirs.
	if ctx.Err() == nil {
		fmt.Print(s.report())
	}
	return s.err
}

// A suite is one run of the command: it measures, checks, and gathers the tables' rows.
type suite struct {
	*distinctCmd
	dir     string
	run     func(context.Context, job) (outcome, error)
	rows    []*row
	targets []verdict
	notes   []string
	err     error
}

// A row is a measurement whose count was right.
type row struct {
	workload, contender string
	job                 job
	outcome
}

const ourName = "HiCam"

func (s *suite) runCases(ctx context.Context) {
	for _, c := range []struct {
		name string
		run  func(context.Context)
	}{
		{"hash64", s.hash64Case}, {"growth", s.growthCase}, {"uuid", s.uuidCase}, {"integer", s.integerCase},
		{"small", s.smallCase}, {"union", s.unionCase}, {"spill", s.spillCase},
	} {
		if slices.Contains(s.Cases, c.name) {
			c.run(ctx)
		}
	}
}

func (s *suite) hasPeer(name string) bool {
	return slices.Contains(s.Peers, name) && (name != "clickhouse" || s.Python != "")
}

// measure runs a job the given number of times, and checks every outcome. It returns the
// median, or nil after a failure.
func (s *suite) measure(ctx context.Context, name string, j job, runs int, check func(outcome) error) *outcome {
	if ctx.Err() != nil {
		return nil
	}
	j.Dir = s.dir
	var outcomes []outcome
	for range runs {
		log.Printf("running %s", name)
		o, err := s.run(ctx, j)
		if err == nil {
			err = check(o)
		}
		if err != nil {
			log.Printf("%s: %v", name, err)
			s.err = errors.Join(s.err, fmt.Errorf("%s: %w", name, err))
			return nil
		}
		outcomes = append(outcomes, o)
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.Work.CPU, b.Work.CPU) })
	return &outcomes[runs/2]
}

// count measures a contender on the stream, unless another case has, and gives it a row.
func (s *suite) count(ctx context.Context, workload, contender string, j job) *row {
	if i := slices.IndexFunc(s.rows, func(r *row) bool { return r.job == j }); i >= 0 {
		return s.rows[i]
	}
	o := s.measure(ctx, fmt.Sprintf("%s, %s, %s", workload, millions(j.IDs), contender), j, s.Runs, j.check)
	if o == nil {
		return nil
	}
	s.rows = append(s.rows, &row{workload, contender, j, *o})
	return s.rows[len(s.rows)-1]
}

// check compares the outcome of a job on the stream with what is known of the stream.
func (j job) check(o outcome) error {
	hashed := true
	switch j.Kind {
	case "duckdb", "clickhouse":
		if want := sampleSum(j.IDs); o.Sample != want {
			return fmt.Errorf("its ids are not everyone's: the last sum to %d instead of %d", o.Sample, want)
		}
		hashed = j.Hash
	case "uuid", "integer", "snowflake", "integer-roaring":
		hashed = false
	}
	return checkCount(o.Count, j.IDs, hashed)
}

// A variant is one way to run a peer. Targets are judged against the peer's best.
type variant struct {
	peer, name string
	job        job
}

func hash64Peers() []variant {
	all := runtime.NumCPU()
	return []variant{
		{"map", "Go map of hashes", job{Kind: "map"}},
		{"map", "Go map of hashes, presized", job{Kind: "map", Presize: true}},
		{"duckdb", "DuckDB, texts, all cores", job{Kind: "duckdb", Threads: all}},
		{"duckdb", "DuckDB, hashes, all cores", job{Kind: "duckdb", Hash: true, Threads: all}},
		{"duckdb", "DuckDB, hashes, one thread", job{Kind: "duckdb", Hash: true, Threads: 1}},
		{"clickhouse", "ClickHouse, texts, all cores", job{Kind: "clickhouse", Threads: all}},
		{"clickhouse", "ClickHouse, hashes, all cores", job{Kind: "clickhouse", Hash: true, Threads: all}},
		{"clickhouse", "ClickHouse, hashes, one thread", job{Kind: "clickhouse", Hash: true, Threads: 1}},
		{"roaring", "65,536 chunks of `roaring64`", job{Kind: "chunked-roaring"}},
	}
}
