package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

var hostileTexts = []string{
	`'; DROP TABLE windows; --`, `"`, `\`, `$1 ? %s %[1]d`, "nul\x00inside", "nul", "line\nbreak", " padded ", "NULL",
	"é", "e\u0301", "名前🙂", `a.*(`, `{"a": 1}`, "../../x=1/y", "App", "app", "value", strings.Repeat("long", 64),
}

const hostileDir = `it's a "dir" %41 #* [x] {a,b} $1; ~`

func TestTextStaysText(t *testing.T) {
	f := openFixture(t, filepath.Join(t.TempDir(), hostileDir), "", MinMemoryBytes, noon)
	var events []wire.Event
	for i, text := range hostileTexts {
		named := counter(noon, int64(i), text, text)
		named.Name = text
		events = append(events, named, counter(noon, int64(i), text, text, "all", text))
	}
	f.commit(events...)
	f.reopen()
	for i, text := range hostileTexts {
		want := fmt.Sprintf("map[%s:%[1]s]=%d", text, i)
		f.expect(Question{Name: text, Without: true}, want)
		f.expect(Question{By: []string{text}, Where: []ask.Matcher{{Tag: "all", Op: ask.Equal, Value: text}}}, want)
		f.expect(Question{By: []string{text}, Where: []ask.Matcher{{Tag: "all", Op: ask.Regexp, Value: regexp.QuoteMeta(text)}}}, want)
	}
	f.expect(Question{By: []string{"all"}, Where: []ask.Matcher{{Tag: "all", Op: ask.Regexp, Value: `(?P<x>line).break|(?<x>\p{Han}+).|ul`}}},
		"map[all:名前🙂]=11 map[all:line\nbreak]=6")
	_, err := Open(Options{Dir: filepath.Join(t.TempDir(), "why?")})
	wantError(t, err, `a path with a "?"`)
	export := filepath.Join(t.TempDir(), hostileDir+"?")
	must(t, f.Export(t.Context(), export, noon, noon.Add(time.Hour)))
	checkParquet(t, export, events)
}

func TestSumsPastInt64(t *testing.T) {
	f := newFixture(t, "")
	e := counter(noon, math.MaxInt64)
	f.commit(e, e, e)
	for _, tier := range tiers {
		f.expect(Question{}, "map[]=27670116110564327421")
		if tier != windows && f.count(tier.String()) != 1 {
			t.Errorf("the rows are not one in %v", tier)
		}
		f.wait(30 * 24 * time.Hour)
	}
}

func TestRangeMovesToWhatIsStored(t *testing.T) {
	f := newFixture(t, "time_zone: Asia/Kolkata")
	f.commit(counter(noon, 1))
	check := func(want string) {
		t.Helper()
		a := f.ask(Question{From: noon.Add(10 * time.Second), To: noon.Add(20 * time.Second), Step: time.Second})
		const layout = "02T15:04"
		if got := fmt.Sprint(a.From.Format(layout), " ", a.To.Format(layout), " ", a.Step, " ", a.Rows[0].Last.Format(layout)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check("02T12:00 02T12:01 1m0s 02T12:01")
	f.wait(4 * 24 * time.Hour)
	check("02T11:30 02T12:30 1h0m0s 02T12:30")
	// That hour lies across a midnight of the new zone, so it stays an hour.
	f.configure("time_zone: Etc/GMT-12")
	f.wait(50 * 24 * time.Hour)
	check("02T11:30 02T12:30 1h0m0s 02T12:30")
	f.commit(counter(noon, 1))
	f.wait(0)
	check("02T11:30 03T12:00 24h0m0s 03T12:00")
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, "query: {max_rows: 3, max_steps: 10}")
	for i := range 4 {
		f.commit(counter(noon.Add(time.Duration(i)*time.Minute), int64(i), "app", fmt.Sprint(i)))
	}
	soon := noon.Add(10 * time.Minute)
	for _, c := range []struct {
		q    Question
		kind error
		text string
	}{
		{Question{Name: "M"}, ask.ErrUnknown, `no metric is named "M"`},
		{Question{Kind: wire.KindGauge}, ask.ErrUnknown, `"m" is a counter, not a gauge`},
		{Question{By: []string{"App"}}, ask.ErrUnknown, `"m" has no tag "App"; it has app`},
		{Question{Where: []ask.Matcher{{Tag: "x", Op: ask.NotEqual}}, From: soon, To: soon}, ask.ErrUnknown, `no tag "x"`},
		{Question{Where: []ask.Matcher{{Tag: "app", Op: ask.Regexp, Value: "a)|(b"}}}, ask.ErrInvalid, `tag "app"`},
		{Question{Where: []ask.Matcher{{Tag: "app", Op: ask.Regexp, Value: strings.Repeat(`\pL{999}`, 9)}}}, ask.ErrInvalid, "regular expression"},
		{Question{From: soon, To: noon}, ask.ErrInvalid, "end before it starts"},
		{Question{By: []string{"app"}}, ask.ErrLimit, "query.max_rows, which is 3"},
		{Question{By: []string{"app"}, Top: 4}, ask.ErrLimit, "query.max_rows"},
		{Question{From: noon, To: soon, Step: time.Minute}, ask.ErrLimit, "query.max_rows"},
		{Question{From: noon, To: soon.Add(time.Second), Step: time.Second}, ask.ErrLimit, "11 steps of 1m0s, and query.max_steps is 10"},
	} {
		_, err := f.Ask(t.Context(), whole(c.q))
		if wantError(t, err, c.text); !errors.Is(err, c.kind) {
			t.Errorf("%v is not of the kind %q", err, c.kind)
		}
	}
	f.expect(Question{By: []string{"app"}, Top: 3}, "map[app:3]=3 map[app:2]=2 map[app:1]=1")
	f.expect(Question{By: []string{"x"}, Where: []ask.Matcher{{Tag: "y", Op: ask.Equal}}, Lenient: true}, "map[]=6")
	f.expect(Question{Where: []ask.Matcher{{Tag: "y", Op: ask.Equal, Value: "1"}}, Lenient: true}, "")
}

// endless replaces the rows of a tier by so many that no question about them ends.
func (f *fixture) endless() {
	f.commit(counter(noon.AddDate(0, 0, -100), 1, "app", "a"))
	f.wait(0)
	_, err := f.db.sql.Exec(`CREATE TABLE one AS FROM days; DROP TABLE days;
		CREATE VIEW days AS SELECT one.* REPLACE (range AS value, range % 2 + 1 AS t0) FROM range(10_000_000_000_000), one`)
	must(f.t, err)
}

func TestTooManyRowsAreRefusedBeforeAllAreSummed(t *testing.T) {
	f := newFixture(t, "query: {max_rows: 1, timeout: 1m}")
	f.commit(counter(noon.AddDate(0, 0, -100), 1, "app", "b"))
	f.endless()
	_, err := f.Ask(t.Context(), whole(Question{By: []string{"app"}}))
	wantError(t, err, "query.max_rows")
}

func TestSlowQuestionsEndAndDoNotHoldUpCommits(t *testing.T) {
	f := newFixture(t, "query: {timeout: 100ms}")
	f.endless()
	_, err := f.Ask(t.Context(), whole(Question{}))
	if wantError(t, err, "query.timeout, which is 100ms"); !errors.Is(err, ask.ErrLimit) {
		t.Errorf("%v is no limit", err)
	}

	f.configure("query: {timeout: 1h}")
	ctx, cancel := context.WithCancel(t.Context())
	var askers sync.WaitGroup
	defer askers.Wait()
	defer cancel()
	busy := make(chan error, maxAdmitted+1)
	for range cap(busy) {
		askers.Go(func() {
			_, err := f.Ask(ctx, whole(Question{}))
			busy <- err
		})
	}
	if err := <-busy; !errors.Is(err, ask.ErrBusy) {
		t.Fatalf("one question too many got %v", err)
	}
	f.commit(counter(noon, 1))
	if len(busy) > 0 {
		t.Errorf("a question ended with %v", <-busy)
	}
}

// DuckDB empties its log into the file within a commit, which must not wait for readers.
func TestTheLogIsEmptiedDuringAQuestion(t *testing.T) {
	f := newFixture(t, "")
	f.wait(0)
	_, err := f.db.sql.Exec("SET GLOBAL wal_autocheckpoint = '1B'")
	must(t, err)
	f.commit(counter(noon, 1, "app", "a"))
	must(t, f.db.snapshot(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
		for range 2 {
			var rows int
			if err := tx.QueryRow("SELECT count(*) FROM windows").Scan(&rows); err != nil || rows != 1 {
				return errors.Join(err, fmt.Errorf("the snapshot has %d rows", rows))
			}
			f.commit(counter(noon, 1, "app", "a"))
		}
		return nil
	}))
	if log, err := os.Stat(filepath.Join(f.dir, fileName+".wal")); err == nil && log.Size() > 0 {
		t.Errorf("the log has %d bytes", log.Size())
	}
}

func TestACommitTakesMemoryFromQuestions(t *testing.T) {
	f := newFixture(t, "")
	f.commit(counter(noon, 1, "app", "a"))
	holding, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- f.db.lease(t.Context(), func(ctx context.Context, db *sql.DB) error {
			// As if this lease had all but a little of it.
			_, err := db.Exec("CHECKPOINT; SET GLOBAL memory_limit = '2MB'")
			close(holding)
			if err == nil {
				<-ctx.Done()
				_, err = db.Exec("SET GLOBAL memory_limit = '128MB'")
			}
			return errors.Join(err, ctx.Err())
		})
	}()
	<-holding
	f.commit(counter(noon, 2, "app", "b", "new", "tag"))
	if err := <-ended; !errors.Is(err, ask.ErrLimit) {
		t.Errorf("the lease ended with %v", err)
	}
	f.expect(Question{Without: true}, "map[app:b new:tag]=2 map[app:a]=1")
}

func TestAnAnswerPastTheBudgetIsRefused(t *testing.T) {
	f := newFixture(t, "")
	var events []wire.Event
	for i := range MinMemoryBytes / 16 / wire.MaxTagValueBytes {
		events = append(events, counter(noon, int64(i), "path", fmt.Sprintf("%0*d", wire.MaxTagValueBytes, i)))
	}
	f.commit(events...)
	_, err := f.Ask(t.Context(), whole(Question{Without: true}))
	if wantError(t, err, "the answer needs more memory"); !errors.Is(err, ask.ErrLimit) {
		t.Errorf("%v is no limit", err)
	}
	if rows := f.ask(Question{Without: true, Top: 100}).Rows; len(rows) != 100 || rows[0].Tags["path"] != events[len(events)-1].Tags["path"] {
		t.Errorf("the top 100 are %d rows, or start with the wrong one", len(rows))
	}
}

func TestForgottenWordsAreUnited(t *testing.T) {
	f := newFixture(t, "")
	f.words.sets = f.words.sets[:1]
	var events []wire.Event
	for i := range 100 {
		events = append(events, counter(noon, 1, "app", "a"+fmt.Sprint(i%10)))
	}
	f.commit(append(events, counter(noon, 9, "app", "once"), counter(noon, 1, "app", "a3"))...)
	if f.count("words") < 100 {
		t.Fatal("the cache has forgotten too little")
	}
	f.expect(Question{By: []string{"app"}, Top: 1}, "map[app:a3]=11")
	f.expect(Question{Where: []ask.Matcher{{Tag: "app", Op: ask.Equal, Value: "a5"}}}, "map[]=10")
}
