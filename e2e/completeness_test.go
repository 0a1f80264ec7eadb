package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/hicam/hicam/internal/services"
	"github.com/hicam/hicam/sink"
)

// verdictOnSum is the total of the counter n, with what the answer says of itself.
type verdictOnSum struct {
	Total        int64
	Completeness string
	Stalled      bool
	Gaps         []struct{ From, To time.Time }
	Warnings     []string
}

func (v verdictOnSum) warns(text string) bool {
	return strings.Contains(strings.Join(v.Warnings, "\n"), text)
}

// awaitSum returns the first answer about a range that passes a test.
func (s *server) awaitSum(what, query string, wanted func(verdictOnSum) bool) (v verdictOnSum) {
	s.t.Helper()
	var body string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the last answer: %s", body)
		}
	}()
	eventually(s.t, what, func() bool {
		var status int
		status, body = s.Get("/v1/sum?name=n&" + query)
		v = verdictOnSum{}
		return status == http.StatusOK && json.Unmarshal([]byte(body), &v) == nil && wanted(v)
	})
	return v
}

// wantCompleteSum takes the server's word that it has everything, and holds it to that.
func (s *server) wantCompleteSum(total int64) {
	s.t.Helper()
	s.AwaitFeeds()
	v := s.awaitSum("a complete answer", "", func(v verdictOnSum) bool { return v.Completeness == "complete" })
	if v.Total != total || len(v.Warnings) > 0 {
		s.t.Fatalf("want %d: %+v", total, v)
	}
}

// postOnes sends a batch of so many series of n, each with the value 1, and as many new members.
func (s *server) postOnes(series int, at time.Time) {
	s.t.Helper()
	var counters, members []string
	for range series {
		counters = append(counters, fmt.Sprintf(`{"name": "n", "value": 1, "tags": {"k": %q}}`, rand.Text()))
		members = append(members, `"`+rand.Text()+`"`)
	}
	status, body := s.Post(`{"time": %q, "counters": [%s], "sets": [{"name": "users", "members": [%s]}]}`,
		at.Format(time.RFC3339), strings.Join(counters, ","), strings.Join(members, ","))
	if status != http.StatusOK {
		s.t.Fatalf("%d %s", status, body)
	}
}

func (g *sinkRig) serverArgs(more ...string) []string {
	return append([]string{"--kafka", g.broker.Addr, "--topic-prefix", g.prefix, "--flush-interval=100ms"}, more...)
}

func TestAnswersNameAReducerThatIsDownOrHoldsAndThenAGap(t *testing.T) {
	t.Parallel()
	g := newSinkRig(t, sink.KafkaConfig{})
	members := startMembers(t, 2, g.serverArgs()...)
	holder, home := members[0], members[1]
	query := startServer(t, g.serverArgs("--role=query")...)
	impatient := startServer(t, g.serverArgs("--role=query", "--replica", "--hold-limit=1s")...)
	holder.sendFor(home, 176, http.StatusOK)
	query.wantCompleteSum(176)

	home.Kill()
	holder.sendFor(home, 724, http.StatusAccepted)
	v := query.awaitSum("both reducers to be named", "", func(v verdictOnSum) bool {
		return v.warns("reducer "+holder.id+" holds batches for "+home.id) && v.warns("reducer "+home.id+" has been silent")
	})
	if v.Total != 176 || !v.Stalled || v.Completeness != "incomplete" || len(v.Gaps) > 0 {
		t.Fatalf("%+v", v)
	}
	v = impatient.awaitSum("a gap in place of the stall", "", func(v verdictOnSum) bool { return !v.Stalled && v.warns("past the hold limit") })
	if v.Completeness != "incomplete" || len(v.Gaps) != 1 {
		t.Fatalf("%+v", v)
	}

	home.Restart()
	query.wantCompleteSum(900)
	impatient.awaitSum("the gap to close", "", func(v verdictOnSum) bool { return v.Completeness == "complete" && v.Total == 900 })
	terminateCluster(holder.server, home.server)
	query.wantCompleteSum(900) // as_of moves on without reducers that have stopped
}

func TestAGapIsNamedInTheWindowsOfTheEventsThatExpired(t *testing.T) {
	t.Parallel()
	g := newSinkRig(t, sink.KafkaConfig{Partitions: 1})
	g.must(g.Prepare(t.Context()))
	reducer, query := startServer(t, g.serverArgs("--role=reducer")...), startServer(t, g.serverArgs("--role=query")...)
	then := time.Now().Add(-3 * time.Hour)
	reducer.postOnes(1, then)
	query.wantCompleteSum(1)
	query.Terminate()
	reducer.postOnes(500, then)
	reducer.AwaitDelivery()
	g.expireBefore(501)

	for range 2 {
		query.Restart()
		query.AwaitFeeds()
		v := query.awaitSum("an answer", "from=-4h&to=-2h", func(v verdictOnSum) bool { return !v.warns("Kafka") })
		if v.Total != 1 || v.Completeness != "incomplete" || len(v.Gaps) != 1 || !v.Gaps[0].From.Equal(then.Truncate(time.Minute)) || !v.warns("500 of the events") {
			t.Fatalf("want a gap at %v: %+v", then, v)
		}
		query.awaitSum("other hours to be complete", "from=-1h", func(v verdictOnSum) bool { return v.Completeness == "complete" })
	}
}

// It has the shared broker to itself, since a quota is for every reader.
func TestAThrottledOrRestoredServerIsReadyOnlyWithEverything(t *testing.T) {
	g := newSinkRig(t, sink.KafkaConfig{})
	reducer, first := startServer(t, g.serverArgs("--role=reducer")...), startServer(t, g.serverArgs("--role=query", "--replica")...)
	reducer.postOnes(1000, time.Now())
	first.wantCompleteSum(1000)
	backup := filepath.Join(t.TempDir(), "backup.tar")
	mustRunHicam(t, "backup", backup, "--server", first.URL)
	const total = 81_000
	for range 16 {
		reducer.postOnes(5000, time.Now())
	}
	reducer.AwaitDelivery()

	admin := services.KafkaAdmin{g.broker.Addr}
	g.must(admin.SetConsumerQuota(t.Context(), 100_000))
	lift := func() { g.must(admin.SetConsumerQuota(t.Context(), 0)) }
	defer lift()
	restoreInto(t, first, backup)
	fresh := startServer(t, g.serverArgs("--role=query")...)
	honest := func(s *server) (ready bool) {
		status, _ := s.Get("/readyz")
		var v verdictOnSum
		_, body := s.Get("/v1/sum?name=n")
		g.must(json.Unmarshal([]byte(body), &v))
		if ready = status == http.StatusOK; v.Total != total && (ready || v.Completeness == "complete") {
			t.Fatalf("ready: %v; %s", ready, body)
		}
		return ready
	}
	eventually(t, "both to say that they are stalled", func() bool {
		return !slices.ContainsFunc([]*server{first, fresh}, func(s *server) bool {
			_, status := s.Get("/v1/status")
			return !honest(s) && !strings.Contains(status, `"stalled":true`)
		})
	})
	lift()
	eventually(t, "both to be ready", func() bool { return honest(first) && honest(fresh) })

	var totals []string
	eventually(t, "a published total", func() bool {
		totals = g.kcat("", "-C", "-e", "-t", g.prefix+".distinct")
		return len(totals) > 0
	})
	for _, event := range totals {
		if strings.Contains(event, `"period":"quarter"`) && !strings.Contains(event, fmt.Sprintf(`"value":%d`, total)) {
			t.Errorf("published %s", event)
		}
	}
}

func TestWithoutTheProgressTopicEventsArriveAndCompletenessIsUnknown(t *testing.T) {
	t.Parallel()
	broker, err := services.StartKafka(t.Context(), t.TempDir(),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Stop)
	for denied, warning := range map[kafka.ACLOperationType]string{
		kafka.ACLOperationTypeWrite: "came with no progress record",
		kafka.ACLOperationTypeAll:   "may not read the progress topic",
	} {
		g := newSinkRigOn(t, broker, sink.KafkaConfig{})
		g.deny(sink.Progress, denied)
		s := startServer(t, g.serverArgs()...)
		s.postOnes(7, time.Now())
		v := s.awaitSum("the events", "", func(v verdictOnSum) bool { return v.Total == 7 && v.Completeness != "incomplete" })
		if v.Completeness != "unknown" || !v.warns(warning) {
			t.Errorf("want %q: %+v", warning, v)
		}
		s.Kill()
	}

	// Kafka's last word is that the reducer has stopped, and there is no ZooKeeper to say otherwise.
	g := newSinkRigOn(t, broker, sink.KafkaConfig{})
	s := startServer(t, g.serverArgs()...)
	s.postOnes(7, time.Now())
	s.wantCompleteSum(7)
	terminateCluster(s)
	g.deny(sink.Metrics, kafka.ACLOperationTypeWrite)
	g.deny(sink.Progress, kafka.ACLOperationTypeWrite)
	s.Restart()
	s.postOnes(5, time.Now())
	s.AwaitFeeds()
	if v := s.awaitSum("an answer", "", func(verdictOnSum) bool { return true }); v.Total != 7 || v.Completeness != "unknown" {
		t.Errorf("while the server's own reducer cannot write: %+v", v)
	}
}

// deny forbids an operation on a topic, which must include writing.
func (g *sinkRig) deny(topic sink.Topic, operation kafka.ACLOperationType) {
	allow := kafka.ACLEntry{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: g.prefix + "." + string(topic), ResourcePatternType: kafka.PatternTypeLiteral,
		Principal: "User:*", Host: "*", Operation: kafka.ACLOperationTypeAll, PermissionType: kafka.ACLPermissionTypeAllow,
	}
	deny := allow
	deny.Operation, deny.PermissionType = operation, kafka.ACLPermissionTypeDeny
	res, err := g.admin.CreateACLs(g.Context(), &kafka.CreateACLsRequest{ACLs: []kafka.ACLEntry{allow, deny}})
	g.must(err)
	g.must(errors.Join(res.Errors...))
	eventually(g.TB, "the broker to apply the ACL", func() bool {
		return errors.Is(g.Write(g.Context(), []sink.Record{{Topic: topic, Key: []byte("probe")}}), sink.ErrDenied)
	})
}

func TestASetStoreThatCannotCommitDoesNotHoldUpCounters(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--flush-interval=100ms", "--query-memory=384MiB")
	runs := filepath.Join(s.DataDir, "query", "sets", "runs")
	if err := errors.Join(os.Remove(runs), os.WriteFile(runs, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	// It fails once it has more members than it may keep in memory.
	var members int64
	eventually(t, "the set store to fail", func() bool {
		var ids []byte
		for range 400_000 {
			members++
			ids = append(strconv.AppendInt(ids, members, 10), ',')
		}
		eventuallyOK(t, s, `{"sets": [{"name": "users", "members": [%s]}]}`, ids[:len(ids)-1])
		_, metrics := s.Get("/metrics")
		return !strings.Contains(metrics, `hicam_feed_failures_total{store="sets"} 0`)
	})
	for i := range int64(3) {
		s.postOnes(1, time.Now())
		s.awaitSum("the counters", "", func(v verdictOnSum) bool { return v.Total == i+1 && v.Completeness == "complete" })
	}

	if err := errors.Join(os.Remove(runs), os.Mkdir(runs, 0o750)); err != nil {
		t.Fatal(err)
	}
	s.AwaitFeeds()
	if rows := s.Ask("/v1/distinct", "name=users", "from=-1d").Rows; len(rows) != 1 || rows[0].Value != members+3 {
		t.Errorf("want %d members: %+v", members+3, rows)
	}
}

func TestABareServerNamesALostImport(t *testing.T) {
	s := startServer(t, "--flush-interval=100ms")
	sh := newImportShell(t, s)
	sh.want("seq 100 >ids.txt; hicam distinct import --name users --day $A ids.txt >/dev/null 2>&1", "", "", 0)
	s.Kill()
	if err := os.RemoveAll(filepath.Join(s.DataDir, "query", "sets")); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	s.postOnes(1, time.Now())
	s.AwaitFeeds()
	if gaps := s.Ask("/v1/distinct", "name=users", "from="+sh.days[0]).Gaps; len(gaps) != 1 || gaps[0].From.UTC().Format(time.DateOnly) != sh.days[0] {
		t.Errorf("want a gap on %s: %+v", sh.days[0], gaps)
	}
}
