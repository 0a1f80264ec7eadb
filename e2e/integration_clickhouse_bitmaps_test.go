//go:build integrations

package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// loadMembers loads members.clickhouse.
func (c *clickHouse) loadMembers(set, day string, count any) error {
	c.t.Helper()
	_, err := c.Try(c.Shipped("load_members.sql"), "set="+set, "day="+day, fmt.Sprint("count=", count))
	return err
}

// clickHouseArray is how ClickHouse prints the ids, sorted.
func clickHouseArray(ids map[uint64]bool) string {
	return strings.ReplaceAll(fmt.Sprint(slices.Sorted(maps.Keys(ids))), " ", ",")
}

func idsInBoth(a, b map[uint64]bool) map[uint64]bool {
	both := maps.Clone(a)
	maps.DeleteFunc(both, func(id uint64, _ bool) bool { return !b[id] })
	return both
}

func TestIntegrationClickHouseCohortsOfAServersDays(t *testing.T) {
	g, c := newIntegrationRig(t, ""), startClickHouse(t)
	g.Repeat()
	shell := distinctShell{t, c.Dir}
	export := func(params string) {
		status, body := g.Get("/v1/distinct/export?period=day&" + params)
		if status != http.StatusOK {
			t.Fatal(status, body)
		}
		c.must(os.WriteFile(filepath.Join(c.Dir, "day.partial"), []byte(body), 0o600))
	}
	const convert = "hicam distinct merge -o members.clickhouse day.partial"

	first := g.From.Format(time.DateOnly)
	model := map[string]map[uint64]bool{g.To.Format(time.DateOnly): {}} // a day without data
	for _, v := range g.Visits {
		if day := v.At.Format(time.DateOnly); v.Set == "active_accounts" {
			id, err := strconv.ParseInt(v.Member, 10, 64)
			c.must(err)
			if model[day] == nil {
				model[day] = map[uint64]bool{}
			}
			model[day][uint64(id)] = true
		}
	}
	members, retention := rigAnswer{}, rigAnswer{}
	for day, ids := range model {
		export("name=active_accounts&from=" + day)
		shell.want(convert, fmt.Sprintln(len(ids)), "", 0)
		for range 2 {
			c.must(c.loadMembers("active_accounts", day, len(ids)))
		}
		members[day] = clickHouseArray(ids)
		retention[fmt.Sprint(day, " | ", len(ids))] = fmt.Sprint(len(idsInBoth(ids, model[first])))
	}
	c.Want(members, "SELECT day, arraySort(bitmapToArray(members)) FROM hicam.members")
	c.Want(retention, "SELECT * FROM hicam.retention(set = 'active_accounts', cohort = '"+first+"')")
	c.Want(g.Distinct("active_accounts", ""), "SELECT groupBitmapOr(members) FROM hicam.members WHERE name = 'active_accounts'")
	overlap := g.Ask("/v1/distinct/overlap", "name=active_accounts", "period=day", "from="+first, "second_period=day", "second_from="+g.now.Format(time.DateOnly))
	c.Want(rigAnswer{"": fmt.Sprint(overlap.Both)},
		"SELECT groupBitmapAnd(members) FROM hicam.members WHERE day IN ('"+first+"', '"+g.now.Format(time.DateOnly)+"')")

	// A later load can take members away.
	eu := g.Distinct("active_accounts", "", "period=day", "from="+first, "where=region=eu")
	export("name=active_accounts&where=region=eu&from=" + first)
	shell.want(convert, eu[""]+"\n", "", 0)
	c.must(c.loadMembers("active_accounts", first, eu[""]))
	c.Want(eu, "SELECT bitmapCardinality(members) FROM hicam.members WHERE day = '"+first+"'")

	export("name=active_users&from=" + first)
	shell.want(convert, "", "cannot hold uuid ids", 1)
}

func TestIntegrationClickHouseTakesBitmapsOfEveryShape(t *testing.T) {
	c, random := startClickHouse(t), rand.New(rand.NewPCG(3, 2))
	shell := distinctShell{t, c.Dir}
	edges := []int64{0, -1, 1 << 32, math.MinInt64, math.MaxInt64, 1<<32 - 1, 1 << 40, 1<<40 - 1}
	edgy := func(i int) int64 { return edges[i%len(edges)] + int64(i/len(edges))*3 }
	shapes := map[string]struct {
		size int
		id   func(int) int64
	}{
		"empty": {0, edgy}, "one": {1, edgy}, "edges": {8, edgy},
		"32": {32, edgy}, "33": {33, edgy}, // ClickHouse's own states are a list up to 32 ids
		"run":       {70_000, func(i int) int64 { return 1<<32 - 35_000 + int64(i) }},
		"dense":     {30_000, func(int) int64 { return random.Int64N(1 << 17) }},
		"scattered": {3000, func(int) int64 { return int64(random.Uint64()) }},
	}
	model := map[string]map[uint64]bool{}
	for name, shape := range shapes {
		var lines []byte
		model[name] = map[uint64]bool{}
		for i := range shape.size {
			id := shape.id(i)
			model[name][uint64(id)], lines = true, fmt.Appendln(lines, id)
		}
		c.must(os.WriteFile(filepath.Join(c.Dir, "ids.txt"), lines, 0o600))
		shell.want(`hicam distinct build --ids integer -o ids.partial ids.txt >/dev/null 2>&1
			hicam distinct merge --output-format clickhouse -o - ids.partial >members.clickhouse`, "", fmt.Sprintf("wrote %d ids", len(model[name])), 0)
		c.must(c.loadMembers(name, "2026-12-25", len(model[name])))
	}

	members, pairs := rigAnswer{}, rigAnswer{}
	for a := range model {
		members[a] = clickHouseArray(model[a])
		for b := range model {
			both := len(idsInBoth(model[a], model[b]))
			pairs[a+" | "+b] = fmt.Sprintf("(%d,%d,%d,%t)", both, len(model[a])+len(model[b])-both, len(model[a])-both, both == len(model[b]))
		}
	}
	c.Want(members, "SELECT name, arraySort(bitmapToArray(members)) FROM hicam.members")
	const loaded, native = "hicam.members", "(SELECT name, bitmapBuild(bitmapToArray(members)) AS members FROM hicam.members)"
	for _, sides := range [][2]string{{loaded, loaded}, {loaded, native}, {native, loaded}} {
		c.Want(pairs, `SELECT a.name, b.name, (bitmapCardinality(bitmapAnd(a.members, b.members)), bitmapOrCardinality(a.members, b.members),
			bitmapCardinality(bitmapAndnot(a.members, b.members)), toBool(bitmapHasAll(a.members, b.members)))
			FROM `+sides[0]+" AS a CROSS JOIN "+sides[1]+" AS b")
	}
	c.Want(rigAnswer{"": "1"}, "SELECT bitmapContains(members, toUInt64(toInt64(-1))) FROM hicam.members WHERE name = 'edges'")

	shell.want("seq 100 | hicam distinct build --ids integer -o members.clickhouse -", "100\n", "", 0)
	for _, damage := range []string{"truncate -s -1", ": >", "cp ids.partial", "rm"} {
		if shell.want(damage+" members.clickhouse", "", "", 0); c.loadMembers("damaged", "2026-12-25", 100) == nil {
			t.Errorf("a load succeeded after %s", damage)
		}
	}
	c.Want(rigAnswer{"": "0"}, "SELECT count() FROM hicam.members WHERE name = 'damaged'")
	shell.want("echo ann | hicam distinct build -o names.clickhouse -", "", "these are hash64", 1)
}
