package reducer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/batchtest"
	"github.com/hicam/hicam/wire"
)

// Senders may give any tag that could be derived, and one text may be the value of several.
var runTags = [][]string{
	{"app", "a", "ads-1", "read"}, {"host", "dca-1", "phx-1", "x"}, {"user", "etl", "u"}, {"owner", "o", "data"},
	{"zone", "dca", "gcp", "unknown"}, {"src_zone", "dca", "unknown"}, {"dst_zone", "dca", "phx"}, {"cross_zone", "true", "false"},
	{"dataset", "gs://l/t", "d"}, {"a", "1", "2"}, {"z", "1", "read"},
	{"op", "read", "write", "list", "dca"}, {"path", "hdfs://nn1/t/day=1", "hdfs://nn1/t/day=2", "gs://l/t", "gs://l/t/x=1", "k=v", "dca", "s3://o/"},
}

type runMaker struct{ *rand.Rand }

// keys has each key with a chance in percent: one for op and path, and one for the others.
func (m runMaker) keys(usual, others int) (keys []string) {
	for _, tag := range runTags {
		chance := others
		if tag[0] == "op" || tag[0] == "path" {
			chance = usual
		}
		if m.IntN(100) < chance {
			keys = append(keys, tag[0])
		}
	}
	return keys
}

func (m runMaker) tags(keys []string) map[string]string {
	tags := map[string]string{}
	for _, tag := range runTags {
		if slices.Contains(keys, tag[0]) {
			tags[tag[0]] = tag[1+m.IntN(len(tag)-1)]
		}
	}
	return tags
}

func (m runMaker) rules() *Rules {
	var yaml strings.Builder
	for _, line := range []string{
		`zones: {hosts: {"dca-*": dca, phx-1: phx}, paths: {"hdfs://nn1": dca, "gs://": gcp}}`,
		`owners: {users: {etl: data}, apps: {"ads-*": ads}}`,
		fmt.Sprint("max_series_per_app: ", 5+m.IntN(400)),
		fmt.Sprintf(`rules: [{match: "*", without: [%s]}, {match: "*", as: m, by: [%s]}]`, strings.Join(m.keys(20, 20), ","), strings.Join(m.keys(45, 45), ",")),
	} {
		if m.IntN(3) > 0 {
			fmt.Fprintln(&yaml, line)
		}
	}
	return must(ParseRules("test", []byte(yaml.String())))
}

// Pieces of minRun points are too short for a run, since that follows a point of its own.
func TestRunsGiveWhatTheirPointsGiveOneByOne(t *testing.T) {
	linked := 0
	for seed := range uint64(150) {
		m := runMaker{rand.New(rand.NewPCG(seed, 1))}
		whole, got := stepped(t, "")
		pieces, want := stepped(t, "")
		rules, common := []*Rules{m.rules(), m.rules()}, m.keys(75, 30)
		for range 6 {
			now := rules[m.IntN(4)/3] // all within one flush
			whole.SetRules(now)
			pieces.SetRules(now)
			b := wire.Batch{Time: batchtest.Epoch, Tags: m.tags(common)}
			name, own := []string{"fs.bytes", "m"}[m.IntN(2)], m.keys(80, 10*m.IntN(3))
			for range m.IntN(24) {
				b.Counters = append(b.Counters, wire.Counter{Name: name, Tags: m.tags(own), Value: m.Int64N(1 << 40)})
			}
			send(whole, b).expect(t, 200, "")
			for b.Counters = range slices.Chunk(b.Counters, minRun) {
				send(pieces, b).expect(t, 200, "")
			}
		}
		must(0, flush(whole))
		must(0, flush(pieces))
		if diff := totalsOf(got.events()).diff(totalsOf(want.events())); diff != "" || len(got.lines) != len(want.lines) {
			t.Fatalf("seed %d: %d events, want %d: %s", seed, len(got.lines), len(want.lines), diff)
		}
		linked += min(len(whole.folder.links.all), 1)
	}
	if linked < 20 {
		t.Errorf("only %d seeds had a run with links", linked)
	}
}
