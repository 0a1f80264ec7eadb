package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

// damageRig is a server that gets one batch for each of some past days, so that each
// batch can be asked for alone. Day 0 is stored before a clean restart, out of harm's way.
type damageRig struct {
	*server
	first time.Time
}

const damageDays = 5

func newDamageRig(t *testing.T, args ...string) *damageRig {
	r := &damageRig{startServer(t, append(args, "--flush-interval", "20ms")...), time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -damageDays-2)}
	r.send(0)
	r.AwaitDelivery()
	r.AwaitFeeds()
	r.Terminate()
	return r
}

// restartWith gives a flag another value until the next start.
func (r *damageRig) restartWith(flag, value string) {
	usual := slices.Clone(r.args)
	r.args[slices.Index(r.args, flag)+1] = value
	r.Restart()
	r.args = usual
}

// send adds 1 to a counter and a member to a set. Its padding keeps the journal's
// records from all lying in the first half of a disk block.
func (r *damageRig) send(day int) {
	status, body := r.Post(`{"id":"%d","time":%q,"counters":[{"name":"n","value":1}],"sets":[{"name":"users","members":["%d"]}]}%s`,
		day, r.first.AddDate(0, 0, day).Add(12*time.Hour).Format(time.RFC3339), day, strings.Repeat(" ", 4000))
	if status != 200 {
		r.t.Fatalf("day %d: %d %s", day, status, body)
	}
}

// audit requires each day's answers to be exact or to name a gap, and returns how many name one.
func (r *damageRig) audit() (gaps int) {
	r.send(damageDays)
	r.AwaitDelivery()
	r.AwaitFeeds()
	for day := range damageDays + 1 {
		from, to := "from="+r.first.AddDate(0, 0, day).Format(time.RFC3339), "to="+r.first.AddDate(0, 0, day+1).Format(time.RFC3339)
		for path, name := range map[string]string{"/v1/sum": "name=n", "/v1/distinct": "name=users"} {
			reply := r.Ask(path, name, from, to)
			exact, named := len(reply.Rows) == 1 && reply.Rows[0].Value == 1, len(reply.Gaps) > 0
			if outOfHarmsWay := day == 0 || day == damageDays; !exact && !named || outOfHarmsWay && named {
				r.t.Errorf("%s of day %d: %+v, with gaps %v", path, day, reply.Rows, reply.Gaps)
			}
			if named {
				gaps++
			}
		}
	}
	return gaps
}

// harm kills the server, damages the files that match a pattern, and starts it again.
func (r *damageRig) harm(pattern, part string, harm vfstest.Harm) {
	r.Kill()
	files, err := filepath.Glob(filepath.Join(r.DataDir, pattern))
	if err != nil || len(files) == 0 {
		r.t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	for _, file := range files {
		if err := harm.Apply(vfs.Disk, file); err != nil {
			r.t.Fatal(err)
		}
	}
	r.Restart()
	eventually(r.t, "the damage to be counted", func() bool {
		_, metrics := r.Get("/metrics")
		series := fmt.Sprintf("hicam_damage_total{part=%q} ", part)
		return strings.Contains(metrics, series) && !strings.Contains(metrics, series+"0\n")
	})
}

// Damage goes near a file's start, as a log may end in padding.
var (
	earlyFlip  = vfstest.Flip(0.05, 3)
	earlyHarms = []vfstest.Harm{vfstest.Removal, vfstest.Cut(0.05), earlyFlip}
)

var storeLogs = map[string]string{"store": "query/store/metrics.duckdb.wal", "sets": "query/sets/log/*.log"}

func (r *damageRig) fillStores() {
	r.Restart()
	for day := 1; day < damageDays; day++ {
		r.send(day)
		r.AwaitDelivery()
	}
	r.AwaitFeeds()
}

func TestDamageToAStoresLogIsNamedByABareServer(t *testing.T) {
	for part, pattern := range storeLogs {
		for _, harm := range earlyHarms {
			t.Run(part+" "+harm.Name, func(t *testing.T) {
				r := newDamageRig(t)
				r.fillStores()
				r.harm(pattern, part, harm)
				gaps := r.audit()
				r.Restart()
				if again := r.audit(); gaps == 0 || again != gaps {
					t.Errorf("%d answers name a gap, and %d after a restart", gaps, again)
				}
			})
		}
	}
}

func TestDamageToAStoresLogIsMadeGoodFromKafka(t *testing.T) {
	for part, pattern := range storeLogs {
		t.Run(part, func(t *testing.T) {
			r := newDamageRig(t, "--kafka", sharedKafka(t).Addr, "--topic-prefix", "damage-"+rand.Text())
			r.fillStores()
			r.harm(pattern, part, earlyFlip)
			if gaps := r.audit(); gaps > 0 {
				t.Errorf("%d answers name a gap", gaps)
			}
		})
	}
}

func TestDamageToTheJournalIsNamed(t *testing.T) {
	for _, harm := range append(earlyHarms, vfstest.Cut(0.5)) {
		t.Run(harm.Name, func(t *testing.T) {
			r := newDamageRig(t)
			r.restartWith("--flush-interval", "1h")
			for day := 1; day < damageDays; day++ {
				r.send(day)
			}
			r.harm("reducer/journal/*.log", "reducer", harm)
			if r.audit() == 0 {
				t.Error("no answer names a gap")
			}
		})
	}
}

func TestDamageToTheOutboxCostsOneRecordAndIsNamed(t *testing.T) {
	r := newDamageRig(t, "--kafka", sharedKafka(t).Addr, "--topic-prefix", "damage-"+rand.Text())
	r.restartWith("--kafka", unusedAddress(t))
	for day := 1; day < damageDays; day++ {
		r.send(day)
		eventually(t, "a flush", func() bool {
			_, metrics := r.Get("/metrics")
			return strings.Contains(metrics, "hicam_journal_bytes 0\n")
		})
	}
	r.harm("reducer/outbox/*.log", "reducer", earlyFlip)
	if gaps := r.audit(); gaps != 1 {
		t.Errorf("%d answers name a gap", gaps)
	}
}
