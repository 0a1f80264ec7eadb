package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// dayLedger compares what went in with what came out, for each series and window.
type dayLedger struct {
	mu      sync.Mutex
	entries map[entryKey]*entry

	batches, batchBytes, points int
	events, eventBytes          int
}

type entryKey struct {
	pointKey
	app    string
	window int64
}

// For a histogram, in and out are numbers of observations.
type entry struct {
	in, out        int64
	points, events int
}

func newDayLedger() *dayLedger { return &dayLedger{entries: map[entryKey]*entry{}} }

func (l *dayLedger) entry(key entryKey) *entry {
	e := l.entries[key]
	if e == nil {
		e = new(entry)
		l.entries[key] = e
	}
	return e
}

func observations(buckets []wire.Bucket) (n int64) {
	for _, b := range buckets {
		n += b.Count
	}
	return n
}

// enter takes a batch, as the default rules would.
func (l *dayLedger) enter(b *wire.Batch, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batches, l.batchBytes, l.points = l.batches+1, l.batchBytes+bytes, l.points+len(b.Counters)+len(b.Histograms)
	app, window := b.Tags["app"], b.Time.Truncate(defaultWindow).UnixMilli()
	add := func(key pointKey, value int64) {
		e := l.entry(entryKey{key, app, window})
		e.in, e.points = e.in+value, e.points+1
	}
	for _, c := range b.Counters {
		add(pointKeyOf(c.Name, c.Tags), c.Value)
		if c.Name == "fs.bytes" {
			add(pointKey{byHostName, c.Tags["op"], b.Tags["host"]}, c.Value)
		}
	}
	for _, h := range b.Histograms {
		add(pointKeyOf(h.Name, h.Tags), observations(h.Buckets))
	}
}

// observe takes an event, once nothing more is entered.
func (l *dayLedger) observe(event sink.Event) {
	l.events, l.eventBytes = l.events+1, l.eventBytes+len(event.JSON)
	key := pointKeyOf(event.Name, event.Tags)
	if event.Name == byHostName {
		key.where = event.Tags["host"]
	}
	e := l.entry(entryKey{key, event.Tags["app"], event.WindowStart})
	e.out, e.events = e.out+event.Value+observations(event.Buckets), e.events+1
}

func (l *dayLedger) check() error {
	wrong, example := 0, ""
	for key, e := range l.entries {
		if e.in != e.out {
			wrong++
			example = fmt.Sprintf("%s of %s, %s %s, at %s has %d where %d went in",
				key.name, key.app, key.what, key.where, time.UnixMilli(key.window).UTC().Format(time.RFC3339), e.out, e.in)
		}
	}
	if wrong > 0 {
		return fmt.Errorf("wrong sums: %d of %d; %s", wrong, len(l.entries), example)
	}
	return nil
}

// total adds up the entries that pass.
func (l *dayLedger) total(pass func(entryKey) bool) (sum entry) {
	for key, e := range l.entries {
		if pass(key) {
			sum.points, sum.events = sum.points+e.points, sum.events+e.events
		}
	}
	return sum
}

func (e entry) pointsPerEvent() float64 { return float64(e.points) / float64(e.events) }

// byApp is what went in under a name.
func (l *dayLedger) byApp(name string) totals {
	t := totals{}
	for key, e := range l.entries {
		if key.name == name {
			t[key.app] += e.in
		}
	}
	return t
}
