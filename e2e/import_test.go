package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// An importShell is a distinctShell in which $A, $B and $C are three days, the last of them
// the day before yesterday, so that a midnight during the test changes nothing.
type importShell struct {
	distinctShell
	server *server
	days   [3]string
}

func newImportShell(t *testing.T, s *server) importShell {
	sh := importShell{distinctShell: distinctShell{t, t.TempDir()}, server: s}
	for i := range sh.days {
		sh.days[i] = time.Now().UTC().AddDate(0, 0, i-4).Format(time.DateOnly)
		t.Setenv(string(rune('A'+i)), sh.days[i])
	}
	t.Setenv("HICAM_SERVER", s.URL)
	return sh
}

// imports wants the lines of an import, which come in any order.
func (sh importShell) imports(args, stdout, inStderr string) {
	sh.Helper()
	sh.want("hicam distinct import --name users "+args+" >out; sort out", os.ExpandEnv(stdout), inStderr, 0)
}

// distinctValues returns the counts of an answer, or its error.
func distinctValues(s *server, query string) string {
	status, body := s.Get("/v1/distinct?name=users&" + os.ExpandEnv(query))
	var answer struct{ Rows []struct{ Value int } }
	if status != http.StatusOK || json.Unmarshal([]byte(body), &answer) != nil {
		return body
	}
	return strings.NewReplacer("{", "", "}", "").Replace(fmt.Sprint(answer.Rows))
}

const threeDays = "from=$A&to=${C}T23:00:00Z"

func (sh importShell) counts(query, want string) {
	sh.Helper()
	if got := distinctValues(sh.server, query); got != want {
		sh.Errorf("%s: got %s, want %s", query, got, want)
	}
}

// backfillAndCorrect leaves the three days with 1000, 10 and 303 members, and 1303 in all.
func (sh importShell) backfillAndCorrect() {
	sh.want(`mkdir day=$B; seq 1 1000 >$A.txt; seq 501 1500 >day=$B/0; seq 1401 2000 | gzip >day=$B/1.gz
		seq 3001 3300 | hicam distinct build --ids integer -o $C.roaring64 -`, "300\n", "", 0)
	const all = "$A\t1000\n$B\t1500\n$C\t300\n"
	sh.imports("--ids integer --tag region=eu $A.txt day=$B/* $C.roaring64", all, "")
	sh.counts(threeDays+"&each=day", "[1000 1500 300]")
	sh.imports("--tag region=eu $A.txt day=$B/* $C.roaring64", all, "as integers")
	sh.counts(threeDays, "[2300]")

	if status, body := sh.server.Post(`{"time": "%sT12:00:00Z", "sets": [{"name": "users", "ids": "integer", "tags": {"region": "us"}, "members": [1, 9001, 9002]}]}`,
		sh.days[1]); status != http.StatusOK {
		sh.Fatal(status, body)
	}
	eventually(sh, "late data", func() bool { return distinctValues(sh.server, threeDays+"&by=region") == "[2300 3]" })

	sh.want(`{ echo 'n;User'; seq 10 | sed 's/^/x;/'; } >fixed.csv; seq 3 >three`, "", "", 0)
	sh.imports("--replace --tag region=eu --day $B --column user fixed.csv", "$B\t10\n", "")
	sh.counts(threeDays+"&each=day", "[1000 12 300]")
	sh.imports("--replace --day $B --column user fixed.csv", "$B\t10\n", "")
	sh.want(`seq 7001 7003 | hicam distinct import --name users --day $C -`, sh.days[2]+"\t3\n", "", 0)
	sh.imports("--dry-run --replace --day $A three", "$A\t3\n", "")
	sh.counts(threeDays+"&each=day", "[1000 10 303]")
	sh.counts(threeDays, "[1303]")
}

func TestImportIntoABareServer(t *testing.T) {
	sh := newImportShell(t, startServer(t, "--flush-interval", "100ms"))
	sh.backfillAndCorrect()

	sh.want(`: >empty; seq 5 >2020-01-01.txt; mkdir bad; printf '1\nx\n' >bad/$A; seq 3001 3002 >bad/$C; hicam distinct build -o hashes three`, "3\n", "", 0)
	for args, want := range map[string]string{
		"--replace --day $A empty":          "--allow-empty",
		"--replace bad/$C 2020-01-01.txt":   "2020-01-01 is outside retention",
		"three":                             "give --day",
		"--day $A --ids uuid three":         "takes integer ids",
		"--day $A hashes":                   "takes integer ids",
		"--day $A --replace --tag os three": "key=value",
	} {
		sh.want("hicam distinct import --name users "+args, "", want, 1)
	}
	sh.want("hicam distinct import --name users bad/*", sh.days[2]+"\t2\n", "1 of 2 days failed", 1)

	sh.server.Restart()
	eventually(t, "the same counts after kill -9", func() bool { return distinctValues(sh.server, threeDays+"&each=day") == "[1000 10 303]" })
	sh.imports("--replace --allow-empty --day $A empty", "$A\t0\n", "empty")
	sh.counts(threeDays, "[313]")
}

func TestAReplacementCutShortByAKillLeavesTheDayAsItWas(t *testing.T) {
	sh := newImportShell(t, startServer(t))
	sh.want(`seq 5 >$A.txt; seq 1000000 | hicam distinct build -o $A.partial -`, "1000000\n", "", 0)
	sh.imports("$A.txt", "$A\t5\n", "is new, and takes hash64 ids")
	partial, err := os.ReadFile(filepath.Join(sh.dir, sh.days[0]+".partial"))
	if err != nil {
		t.Fatal(err)
	}
	rest, stall := io.Pipe()
	ended := make(chan int)
	go func() {
		status, _ := answer(http.Post(sh.server.URL+"/v1/distinct/import?name=users&replace=true&day="+sh.days[0], "",
			io.MultiReader(bytes.NewReader(partial[:len(partial)-100]), rest)))
		ended <- status
	}()
	eventually(t, "the first parts to be stored", func() bool {
		_, metrics := sh.server.Get("/metrics")
		return strings.Contains(metrics, "hicam_sets_imports_incomplete 1")
	})
	sh.counts(threeDays, "[5]")
	sh.server.Restart()
	if _ = stall.Close(); <-ended != 0 {
		t.Error("the import was answered")
	}
	sh.counts(threeDays, "[5]")
	sh.imports("--replace $A.partial", "$A\t1000000\n", "")
	sh.counts(threeDays, "[1000000]")
}

func TestImportThroughKafkaReachesAReplicaAndTheDistinctTopic(t *testing.T) {
	kafka := []string{"--kafka", sharedKafka(t).Addr, "--topic-prefix", "import-" + rand.Text()}
	sh := newImportShell(t, startServer(t, append(kafka, "--flush-interval", "100ms")...))
	sh.backfillAndCorrect()

	// published returns the days' counts for one region, or for all, by their highest revisions.
	published := func(region string) string {
		out, _, _ := sh.run("hicam tail --topic distinct " + strings.Join(kafka, " "))
		var values, revisions [3]int64
		for line := range strings.Lines(out) {
			var e struct {
				spineEvent
				Kind, Period string
				Revision     int64
			}
			if err := json.Unmarshal([]byte(line), &e); err != nil || e.Kind != "distinct" || e.Name != "users" {
				t.Fatal(line, err)
			}
			for i, day := range sh.days {
				if e.Period == "day" && e.Tags["region"] == region && time.UnixMilli(e.WindowStart).UTC().Format(time.DateOnly) == day && e.Revision > revisions[i] {
					values[i], revisions[i] = e.Value, e.Revision
				}
			}
		}
		return fmt.Sprint(values)
	}
	eventually(t, "the counts on the topic", func() bool { return published("") == "[1000 10 303]" && published("eu") == "[1000 0 300]" })

	sh.server.Restart()
	sh.want(`seq 7 7000003 2100000000000 | head -300000 >many`, "", "", 0) // parts in several partitions
	sh.imports("--replace --day $A many", "$A\t300000\n", "")
	eventually(t, "a higher revision after kill -9", func() bool { return published("") == "[300000 10 303]" })

	replica := startServer(t, append(kafka, "--role", "query", "--replica")...)
	eventually(t, "a new replica to agree", func() bool { return distinctValues(replica, threeDays+"&each=day") == "[300000 10 303]" })
}
