package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/services"
)

func TestAggregatesEqualCountDistinctAndBackfillAServer(t *testing.T) {
	page := filepath.Join(services.Checkout(), "docs", "clients", "sql-functions.md")
	spark := javaCommand(t, "io.hicam.spark.AggregatesCheck", page)
	// The default beside TieredStopAtLevel=1 is 48 MB, which Spark with Hive can fill.
	spark.Env = append(spark.Env, "JDK_JAVA_OPTIONS=-XX:ReservedCodeCacheSize=256m")
	if out, err := spark.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	distinctShell{t, spark.Dir}.want("hicam distinct count lz4", "70000\n", "", 0)

	config := filepath.Join(t.TempDir(), "hicam.yaml")
	writeAggregateFile(t, config, []byte("retention: {sets: 30000d}\n")) // the days are fixed
	s := startServer(t, "--config", config)
	command := regexp.MustCompile(`(?m)^hicam distinct import .*`).FindString(string(readAggregateFile(t, page)))
	ranges := map[string]string{
		"2025-03": "from=2025-03-01&to=2025-04-01", "2025-04": "from=2025-04-01&to=2025-05-01",
		"2025-05": "from=2025-05-01&to=2025-06-01", "2025-Q1": "from=2025-01-01&to=2025-04-01",
		"2025-Q2": "from=2025-04-01&to=2025-07-01",
	}
	for _, name := range []string{"spark-uuid", "spark-hash64", "spark-integer", "hive-uuid", "hive-hash64", "hive-integer"} {
		sh := distinctShell{t, filepath.Join(spark.Dir, name)}
		_, ids, _ := strings.Cut(name, "-")
		// The last day has only NULLs.
		script := strings.Replace(command, "active_users", name, 1) + " --allow-empty --server " + s.URL
		if _, stderr, status := sh.run(script); status != 0 {
			t.Fatalf("%s: %s", name, stderr)
		}
		compared := 0
		for line := range strings.Lines(string(readAggregateFile(t, filepath.Join(sh.dir, "counts")))) {
			period, want, _ := strings.Cut(strings.TrimSpace(line), " ")
			if want == "0" {
				continue
			}
			query := cmp.Or(ranges[period], "from="+period+"&to="+period+"T23:00:00Z")
			_, body := s.Get("/v1/distinct?name=" + name + "&" + query)
			var got struct {
				IDs  string
				Rows []struct{ Value int }
			}
			if err := json.Unmarshal([]byte(body), &got); err != nil || got.IDs != ids || fmt.Sprint(got.Rows) != "[{"+want+"}]" {
				t.Errorf("%s, %s: got %s, want %s %s ids", name, period, body, want, ids)
			}
			compared++
		}
		if compared != 4+len(ranges) {
			t.Errorf("%s: compared %d periods", name, compared)
		}
	}
}

// exchangedIDs returns n ids in many spellings, with repeats. Integers come scattered, in dense
// stretches and in runs.
func exchangedIDs(r *rand.Rand, typ bitmapagg.IDType, n int) (ids []string) {
	for len(ids) < n {
		v := r.Uint64() >> r.UintN(64)
		switch {
		case typ == bitmapagg.Hash64:
			ids = append(ids, strings.Repeat("é", r.IntN(40))+strconv.FormatUint(v, 36))
		case typ == bitmapagg.UUID && r.IntN(2) == 0:
			ids = append(ids, fmt.Sprintf("%016X%016x", v, r.Uint64()>>r.UintN(64)))
		case typ == bitmapagg.UUID:
			ids = append(ids, fmt.Sprintf("%08x-%04x-%04X-%04x-%012x", r.Uint32(), uint16(v), r.IntN(1<<16), r.IntN(1<<16), v>>16))
		case r.IntN(500) > 0:
			ids = append(ids, strconv.FormatUint(v, 10), fmt.Sprintf("%+021d", -int64(v)))
		default:
			v, holes := v>>24, 1+r.IntN(1<<r.IntN(12))
			for i := range r.Uint64N(1 << r.IntN(18)) {
				if r.IntN(holes+1) > 0 {
					ids = append(ids, strconv.FormatUint(v+i, 10))
				}
			}
		}
	}
	return ids[:n]
}

func TestGoAndJavaReadEachOthersPartials(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	var (
		dirs   []string
		sets   []*bitmapagg.Set
		counts string
	)
	add := func(typ bitmapagg.IDType, ids []string) {
		set, dir := bitmapagg.New(typ), filepath.Join(t.TempDir(), typ.String())
		if err := errors.Join(set.AddAll(ids), os.Mkdir(dir, 0o700)); err != nil {
			t.Fatal(err)
		}
		writeAggregateFile(t, filepath.Join(dir, "ids"), []byte(strings.Join(ids, "\n")))
		writeAggregateFile(t, filepath.Join(dir, "go"), canonicalPartial(t, set))
		dirs, sets, counts = append(dirs, dir), append(sets, set), counts+fmt.Sprintln(set.Count())
	}
	for _, typ := range []bitmapagg.IDType{bitmapagg.Hash64, bitmapagg.UUID, bitmapagg.Integer} {
		for _, n := range []int{0, 1, 2, 3, 20, 257, 3000, 250_000} {
			add(typ, exchangedIDs(r, typ, n))
		}
	}
	var run []string
	for i := range 300_000 {
		run = append(run, strconv.Itoa(1<<40-200_000+i))
	}
	add(bitmapagg.Integer, run)

	var stderr bytes.Buffer
	java := javaCommand(t, "io.hicam.internal.distinct.PartialExchange", dirs...)
	java.Stderr = &stderr
	if out, err := java.Output(); err != nil || string(out) != counts {
		t.Fatalf("Java counted\n%swant\n%s%v\n%s", out, counts, err, &stderr)
	}
	for i, dir := range dirs {
		for file, want := range map[string]bitmapagg.Source{
			"java":    sets[i],
			"slice-0": bitmapagg.Slice(sets[i], 0, 21846),
			"slice-1": bitmapagg.Slice(sets[i], 21846, 43691),
			"slice-2": bitmapagg.Slice(sets[i], 43691, bitmapagg.Chunks),
		} {
			// A stored set is read in parallel by its frames' first keys, as the server does.
			stored, err := bitmapagg.OpenFile(filepath.Join(dir, file))
			if err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(canonicalPartial(t, stored), canonicalPartial(t, want)) {
				t.Errorf("%s of %d %s ids is another set", file, sets[i].Count(), sets[i].Type())
			}
			_ = stored.Close()
		}
		if size, own := len(readAggregateFile(t, filepath.Join(dir, "java"))), len(canonicalPartial(t, sets[i])); size > own+own/10+64 {
			t.Errorf("%d %s ids take %d bytes in Java, and %d in Go", sets[i].Count(), sets[i].Type(), size, own)
		}
	}
}

// canonicalPartial gives equal bytes for equal sets.
func canonicalPartial(t *testing.T, src bitmapagg.Source) []byte {
	t.Helper()
	var b bytes.Buffer
	set, err := bitmapagg.Load(t.Context(), src, bitmapagg.Options{})
	if err == nil {
		_, err = set.WriteTo(&b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func readAggregateFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeAggregateFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// BenchmarkAggregates prints a table for b.N million rows; run it with -benchtime 20x.
func BenchmarkAggregates(b *testing.B) {
	if b.N == 1 {
		return // the trial that precedes every run
	}
	spark := javaCommand(b, "io.hicam.spark.AggregatesBenchmark", strconv.Itoa(b.N*1_000_000))
	// Unlike JDK_JAVA_OPTIONS, this overrides the tests' options, which trade speed for a quick start.
	spark.Env = append(spark.Env, "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4 -XX:-UseSerialGC -XX:+UseG1GC -Xmx3g")
	var stderr bytes.Buffer
	spark.Stdout, spark.Stderr = os.Stdout, &stderr
	if err := spark.Run(); err != nil {
		b.Fatalf("%v\n%s", err, &stderr)
	}
}
