package faults

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Report is what a trial did and found.
type Report struct {
	Faults  map[string]int // by kind
	Points  int64
	Retried int64 // batches that a reporter sent more than once
	Checks  []Check

	trial                                                    Trial
	elapsed                                                  time.Duration
	reporters                                                int64
	batches, events, repeats, windows, ruleSets, overlapping int
	verdicts                                                 map[string]int // of the sampled answers
	namedLosses                                              int
	failovers                                                []failover
	metrics                                                  map[string]int64 // of all reducers together
}

// detour is something that happens to a batch because of a fault.
type detour struct {
	name     string
	count    int64
	required bool // of a run with every kind of fault
}

func (r *Report) detours() []detour {
	total := func(name string) int64 { return r.metrics["hicam_batches_"+name+"_total"] }
	return []detour{
		{"retried", r.Retried, true}, {"duplicate", total("duplicate"), true}, {"forwarded", total("forwarded"), true},
		{"held", total("held"), true}, {"handed over", total("handed_over"), true},
		{"given a new home", total("rehomed"), false}, {"in doubt", total("in_doubt"), false},
	}
}

// Err says what was lost or doubled, or that the run did too little to show anything. Times are
// reported and never fail a run.
func (r *Report) Err() (err error) {
	fail := func(format string, args ...any) { err = errors.Join(err, fmt.Errorf(format, args...)) }
	for _, c := range r.Checks {
		if c.Lost.Count+c.Doubled.Count > 0 {
			fail("%s: %d lost and %d doubled, of %d", c.Name, c.Lost.Count, c.Doubled.Count, c.Compared)
		} else if c.Compared == 0 {
			fail("%s: there was nothing to compare", c.Name)
		}
	}
	for _, d := range r.detours() {
		if d.required && d.count == 0 && len(r.trial.Only) == 0 {
			fail("no batch was %s, so the run proves too little", d.name)
		}
	}
	if len(r.trial.Only) == 0 && min(r.verdicts["complete"], r.verdicts["incomplete"], r.namedLosses) == 0 {
		fail("no answer was complete, none was incomplete, or no loss was named, so the run proves too little")
	}
	if r.Faults[ruleReload] > 0 && r.ruleSets < 2 {
		fail("no reload changed the output")
	}
	return err
}

// String is the report in Markdown.
func (r *Report) String() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	comma := func(n int) string { return humanize.Comma(int64(n)) }

	line("| Check | Compared | Lost | Doubled |\n|---|---|---|---|")
	for _, c := range r.Checks {
		line("| %s | %s | %s | %s |", c.Name, comma(c.Compared), comma(c.Lost.Count), comma(c.Doubled.Count))
	}
	examples := func(check, verdict string, m Mismatches) {
		if m.Count > 0 {
			line("\n%s: %s %s in all. For example:\n- %s", check, verdict, humanize.Comma(m.Amount), strings.Join(m.Examples, "\n- "))
		}
	}
	for _, c := range r.Checks {
		examples(c.Name, "lost", c.Lost)
		examples(c.Name, "doubled", c.Doubled)
	}

	faults := 0
	line("\n| Fault | Times |\n|---|---|")
	for _, name := range Kinds() {
		faults += r.Faults[name]
		line("| %s | %d |", name, r.Faults[name])
	}
	line("\n| Batches | Number |\n|---|---|\n| acknowledged | %s |", comma(r.batches))
	for _, d := range r.detours() {
		line("| %s | %s |", d.name, humanize.Comma(d.count))
	}

	line("\n- Seed %d: %d faults in %v, %d of them begun during another.", r.trial.Seed, faults, r.elapsed.Round(time.Second), r.overlapping)
	line("- %s points from %s reporters, in %d windows of %v.", humanize.Comma(r.Points), humanize.Comma(r.reporters), r.windows, window)
	line("- Kafka holds %s events under %d rule sets, and %s repeats of them.", comma(r.events), r.ruleSets, comma(r.repeats))
	line("- Of the sampled answers, %s said that they were complete, %s incomplete and %s unknown.",
		comma(r.verdicts["complete"]), comma(r.verdicts["incomplete"]), comma(r.verdicts["unknown"]))
	line("- The reducers' counts of batches lack the last moments before each exit.")
	line("- Reporters report every %v, and the servers' sessions last %v.", reportInterval, r.trial.SessionTimeout)
	return b.String() + failoverTable(r.failovers)
}
