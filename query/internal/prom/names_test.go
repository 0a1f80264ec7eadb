package prom

import (
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

func TestNamesThatCollideAreNotMerged(t *testing.T) {
	t.Parallel()
	r, at := newRig(t, ""), minutesAgo(1)
	r.commit(counter("fs.bytes", minutesAgo(30), 7), counter("fs.bytes", at, 1), counter("fs_bytes", at, 2),
		counter("mixed", at, 3), gauge("mixed", at, []float64{4}),
		counter("lat.count", at, 5), histogram("lat", at, []wire.Bucket{{LE: 1, Count: 6}}, "le=mine"),
		counter("5xx", at, 8, "a.b=dot", "a_b=bar", "__name__=n", "c-d=\"\n"))
	r.refuses(400, map[string]string{
		"sum(fs_bytes)":           `{__sent_as__="fs.bytes", __type__="counter"} or {__sent_as__="fs_bytes", __type__="counter"}`,
		`sum({__name__=~"fs.*"})`: "fs_bytes is the name of 2 different metrics",
		"mixed":                   `__type__="gauge"`,
		"lat_count":               `{__sent_as__="lat.count", __type__="counter"}`,
	})
	r.mentions("series", r.post("series", "match[]=fs_bytes").Error, "2 different metrics")
	r.expect(ten, map[string]string{
		`fs_bytes{__sent_as__="fs_bytes"}`: "fs_bytes 2",
		`{"fs.bytes"}`:                     "fs_bytes 1",
		"fs_bytes offset 29m":              "fs_bytes 7", // before the other had data
		`mixed{__type__="gauge"}`:          "mixed 4",
		`lat_bucket{le="1"}`:               `lat_bucket{le="1", le_="mine"} 6`,
		"_5xx":                             `_5xx{__name___="n", a_b="bar", a_b_="dot", c_d="\"\n"} 8`,
		`sum by (c_d) (_5xx{a_b_="dot"})`:  `{c_d="\"\n"} 8`,
	})
	r.mentions("a renamed tag", r.at(ten, "_5xx").Warnings, `The tag "a.b" of _5xx is the label a_b_, since a_b is taken.`)
}

func TestWhatIsUnknownOrMissingIsAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.commit(counter("fs.bytes", minutesAgo(1), 5, "app=a"))
	r.commit(members("users", minutesAgo(1), "u"))
	check := func(query, want, warnings string) {
		t.Helper()
		res := r.at(ten, query)
		r.equal(query, []any{res, res.Warnings}, "["+want+" ["+warnings+"]]")
	}
	check("sum(fs_byts)", "", `There is no metric named "fs_byts".`)
	check("fs_bytes_total or vector(0)", "{} 0", `There is no metric named "fs_bytes_total", only fs_bytes.`)
	check(`{__name__=~"x.*"}`, "", `No metric matches {__name__=~"x.*"}.`)
	check(`sum(fs_bytes{ap="a"})`, "", `fs_bytes has no label "ap"; it has __name__, app.`)
	check(`sum(fs_bytes{ap!="a"})`, "{} 5", `fs_bytes has no label "ap"; it has __name__, app.`)
	check("avg by (ap) (fs_bytes)", "{} 5", `None of the selected metrics has a label "ap".`)
	check(`sum(fs_bytes{user=~".*"})`, "{} 5", "")
	check(`fs_bytes{app="b"}`, "", "")

	r.metrics = ask.Feed{AsOf: now.Add(-3 * time.Minute), Stalled: true}
	check("sum(fs_bytes)", "{} 5", "The feed of metrics is stalled: this answer is as of 2026-12-25T09:57:30Z, 3m0s ago.")
	check("sum(users)", "{} 1", "")
	r.metrics = ask.Feed{AsOf: now, Awaited: []string{"reducer r1 is away"}}
	check("sum(fs_bytes)", "{} 5", "This answer may be too low until a reducer catches up: reducer r1 is away.")
	r.metrics = ask.Feed{AsOf: now, Unknown: []ask.Gap{{From: minutesAgo(200), To: now, Detail: "no records"}}}
	check("sum(fs_bytes)", "{} 5", "Whether this answer is complete is unknown: no records.")
	r.metrics = ask.Feed{AsOf: now, Gaps: []ask.Gap{{From: minutesAgo(200), To: minutesAgo(180), Detail: "offsets 3 to 9 expired"}}}
	check("sum(increase(fs_bytes[4h]))", "{} 5", "There is a gap in the feed of metrics, up to 2026-12-25T07:00:00Z: offsets 3 to 9 expired.")
	check("sum(increase(fs_bytes[2h]))", "{} 5", "")

	// The gap is earlier than the step, but in its day.
	r.metrics, r.sets = ask.Feed{AsOf: now}, r.metrics
	check("sum(users)", "{} 1", "There is a gap in the feed of sets, up to 2026-12-25T07:00:00Z: offsets 3 to 9 expired.")
	check("sum(count_over_time(users[5m]))", "{} 1", "")
	r.sets = ask.Feed{}
	check("visitors", "", `The feed of sets has not caught up since the server started, so data may be missing. There is no metric named "visitors".`)
}
