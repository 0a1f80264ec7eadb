package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// markup would run, or add an element, if a page took it for HTML or SVG.
const markup = `"'></title></svg><img class=injected src=x onerror="window.injected=1">&amp;`

const (
	shownTrips  = "hdfs://nn1/trips"
	shownConfig = `
time_zone: %s
zones: {paths: {"hdfs://nn1": dca1, "gs://": gcp}}
owners: {users: {etl: platform, ml: research, "*": others}}
prices: {links: [{from: dca1, to: gcp, price: 0.02}]}
alerts: {interval: 300ms}
quotas: [{per: app, period: day, limit: 1TB, limits: {'*img*': 1kB}}]`
)

// shownFlow is what one app moved on one path, so many days ago.
type shownFlow struct {
	app, user, host, zone, dataset, partition, op string
	daysAgo                                       int
	bytes                                         int64
}

var shownFlows = []shownFlow{
	{"train", "ml", "g1", "gcp", shownTrips, "/day=1", "read", 0, 400e9},
	{"train", "ml", "g2", "gcp", shownTrips, "/day=2", "read", 0, 150e9},
	{"train", "ml", "g2", "gcp", "gs://lake/models", "", "write", 0, 7_000_000_001},
	{"load", "etl", "d1", "dca1", shownTrips, "/day=2", "write", 0, 50e9},
	{"load", "etl", "d1", "dca1", "gs://lake/raw", "", "read", 0, 30_000_000_003}, // unpriced
	{"copy", "etl", "d2", "dca1", "gs://lake/backup", "", "write", 0, 100e9},
	{markup, markup, markup, "dca1", "hdfs://nn1/x" + markup[:21], "/k=" + markup, "read", 0, 4321},
	{"old", "etl", "d1", "dca1", "hdfs://nn1/legacy", "", "read", 40, 9e9},
}

// shownBytes is the model: today's bytes of the flows that keep passes.
func shownBytes(keep func(shownFlow) bool) (sum int64) {
	for _, f := range shownFlows {
		if f.daysAgo == 0 && keep(f) {
			sum += f.bytes
		}
	}
	return sum
}

// shownRanking is the model of a top list: one text for each row, the largest first.
func shownRanking(key func(shownFlow) string) (rows []string) {
	sums := map[string]int64{}
	for _, f := range shownFlows {
		if f.daysAgo == 0 && key(f) != "" {
			sums[key(f)] += f.bytes
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Compare(sums[b], sums[a]) }) {
		rows = append(rows, fmt.Sprintf("|%s|%d|", k, sums[k]))
	}
	return rows
}

// shownUsers is the model of the set: on each of 14 days, 50 users, of whom 7
// were not there the day after.
func shownUsers(firstDaysAgo, lastDaysAgo int) (users []int) {
	for u := 7 * lastDaysAgo; u < 7*min(firstDaysAgo, 13)+50; u++ {
		users = append(users, u)
	}
	return users
}

// sendShown posts the flows, and the users of each day.
func sendShown(t *testing.T, s *server, now time.Time) {
	type object = map[string]any
	post := func(daysAgo int, batch object) {
		if batch["time"] = now.AddDate(0, 0, -daysAgo); batch["sets"] == nil {
			// The last minute's window fills for some seconds more, and an app seen in the one before it
			// may still be running. These have ended, whichever second it is.
			batch["time"] = now.AddDate(0, 0, -daysAgo).Add(-3 * time.Minute)
		}
		body, _ := json.Marshal(batch)
		eventuallyOK(t, s, "%s", body)
	}
	for _, f := range shownFlows {
		call := object{"call": map[bool]string{false: "open", true: markup}[f.app == markup]}
		post(f.daysAgo, object{
			"tags": object{"app": f.app, "user": f.user, "host": f.host, "zone": f.zone},
			"counters": []object{
				{"name": "fs.bytes", "value": f.bytes, "tags": object{"path": f.dataset + f.partition, "op": f.op}},
				{"name": "fs.calls", "value": 100, "tags": call}, {"name": "fs.errors", "value": 2, "tags": call},
			},
			"histograms": []object{{"name": "fs.latency_seconds", "tags": call, "buckets": []object{{"gt": 0, "le": 0.5, "count": 50}, {"gt": 0.5, "le": 1, "count": 50}}}},
			"gauges":     []object{{"name": markup, "value": 1.5, "tags": call}},
		})
	}
	for daysAgo := range 14 {
		users := shownUsers(daysAgo, daysAgo)
		post(daysAgo, object{"sets": []object{
			{"name": "active_users", "tags": object{"region": "eu"}, "members": users[:40]},
			{"name": "active_users", "tags": object{"region": markup}, "members": users[30:]},
		}})
	}
}

// startShown starts a server in a zone where it is about noon, so that no day ends during a test.
func startShown(t *testing.T, args ...string) (*server, time.Time) {
	zone, err := time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
	config := filepath.Join(t.TempDir(), "hicam.yaml")
	if err := cmp.Or(err, os.WriteFile(config, fmt.Appendf(nil, shownConfig, zone), 0o600)); err != nil {
		t.Fatal(err)
	}
	return startServer(t, append(args, "--config", config, "--flush-interval", "300ms")...), time.Now().In(zone)
}
