package reducer

import (
	"strings"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/vfs/vfstest"
)

// retention is a policy, and a configuration in YAML.
type retention struct {
	policy RetentionPolicy
	yaml   string
}

var onlyOurStores = retention{RefusePastRetention, ""}

func (n *node) retain(keep retention) {
	n.opts.Retention, n.opts.Rules = keep.policy, must(ParseRules("test", []byte(keep.yaml)))
	n.Reducer.opts.Retention = keep.policy
	n.SetRules(n.opts.Rules)
}

func TestABatchPastRetentionIsRefusedOrWarnedOf(t *testing.T) {
	const counter, set = `"counters":[{"name":"n","value":1}]`, `"sets":[{"name":"s","members":["m"]}]`
	withKafka := retention{WarnPastRetention, ""}
	withArchive := retention{RefusePastRetention, "archive: {dir: /archive}"}
	inIndia := retention{RefusePastRetention, "time_zone: Asia/Kolkata"}
	onClocks(t, []string{"a"}, func(t *testing.T, w *network) {
		a, taken := w.nodes["a"], 0
		a.runFor(2 * time.Hour)
		for _, c := range []struct {
			keep         retention
			time, points string
			status       int
			says         string
		}{
			{onlyOurStores, "1970-01-01T00:00:00Z", counter, 400, "1970-01-01T00:00:00Z is past retention.days"},
			{onlyOurStores, "2029-01-24T23:59:59Z", counter, 400, "days are kept from 2029-01-25 on"},
			{onlyOurStores, "2029-01-25T00:00:00Z", counter, 200, ""},
			{inIndia, "2029-01-24T18:29:59Z", counter, 400, "retention.days"},
			{inIndia, "2029-01-24T18:30:00Z", counter, 200, ""},
			{onlyOurStores, "2028-06-01T00:00:00Z", set, 200, ""},
			{onlyOurStores, "2028-06-01T00:00:00Z", set + "," + counter, 400, "retention.days"},
			{onlyOurStores, "2027-06-01T00:00:00Z", set, 400, "retention.sets"},
			{retention{}, "1970-01-01T00:00:00Z", counter, 200, ""},
			{withKafka, "1970-01-01T00:00:00Z", counter, 200, "past retention.days"},
			{withKafka, "1970-01-01T00:00:00Z", set, 200, "past retention.sets"},
			{withArchive, "1970-01-01T00:00:00Z", counter, 200, "past retention.days"},
			{withArchive, "1970-01-01T00:00:00Z", set + "," + counter, 400, "retention.sets"},
		} {
			a.retain(c.keep)
			got := post(a.Reducer, `{"time":"`+c.time+`",`+c.points+`}`)
			if said := got.Error + got.Warning; got.status != c.status || !strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("%s, %s: got %d %q, want %d %q", c.time, c.points, got.status, said, c.status, c.says)
			}
			if c.status == 200 {
				taken++
			}
			w.settle()
			if n := len(w.out.events()); n != taken {
				t.Fatalf("%s, %s: %d events for %d batches taken", c.time, c.points, n, taken)
			}
		}
	})
}

func TestARetryOfACountedBatchIsAcknowledgedPastRetention(t *testing.T) {
	onClocks(t, []string{"a", "b"}, func(t *testing.T, w *network) {
		a, b, old := w.nodes["a"], w.nodes["b"], time.Now().AddDate(0, 0, -30)
		a.sendFor("a", dated("counted", old)).expect(t, 200, "")
		for _, n := range w.nodes {
			n.retain(retention{RefusePastRetention, "retention: {days: 1d}"})
			n.runFor(time.Hour)
		}
		for _, n := range []*node{a, b} {
			if !n.sendFor("a", dated("counted", old)).expect(t, 200, "").Duplicate {
				t.Error("the retry is no duplicate")
			}
		}
		for range 2 {
			a.sendFor("a", dated("new", old)).expect(t, 400, "past retention")
		}
		w.settle()
		w.expectSum(1)
	})
}

func TestAClockThatIsAheadRefusesNoGoodBatchForGood(t *testing.T) {
	onClocks(t, []string{"a"}, func(t *testing.T, w *network) {
		a, shift := w.nodes["a"], new(1000*oneDay)
		a.retain(retention{RefusePastRetention, "retention: {days: 2d}"})
		a.runFor(2 * time.Hour)
		a.restartShifted(shift)
		a.sendFor("a", dated("first", time.Now())).expect(t, 200, "")
		a.sendFor("a", dated("bad", time.Unix(60, 0))).expect(t, 400, "past retention")

		a.runFor(3 * oneDay) // by now the stores would delete it
		second := dated("second", time.Now())
		a.sendFor("a", second).expect(t, 503, "may be wrong")
		*shift = 0
		a.sendFor("a", second).expect(t, 200, "")
		w.settle()
		w.expectSum(2)
	})
}

func TestANewDirectoryUnderAClockThatIsAheadAsksForARetry(t *testing.T) {
	onClocks(t, nil, func(t *testing.T, w *network) {
		shift, opts := 1000*oneDay, options(vfstest.New(), w.out, "")
		opts.wall = func() time.Time { return time.Now().Add(shift) }
		opts.Retention = RefusePastRetention
		r, good := must(open(opts)), dated("good", time.Now())
		send(r, dated("bad", time.Unix(60, 0))).expect(t, 400, "past retention")
		send(r, good).expect(t, 503, "may be wrong")
		shift = 0
		send(r, good).expect(t, 200, "")
	})
}
