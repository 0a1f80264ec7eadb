package reducer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

const (
	historyVersion = 1
	// A run's older flushes are merged, so that its progress record stays small.
	maxFlushes = 48
	// Earlier runs are stated again at each start, for a store that has lost them.
	maxEarlierRuns = 100
)

// history remembers which events each run of the reducer has flushed, so that
// progress records can list them, also after a crash.
//
// Each run that flushed or lost something has a file, named by its number in 16
// hex digits: a line of JSON, then that line's CRC-32 (IEEE) in decimal. A flush
// is saved before it is committed, so the last in a file may never have happened.
type history struct {
	fs  vfs.FS
	dir string

	saving sync.Mutex // held from changing the current run until its file has that

	mu   sync.Mutex
	runs []runHistory // the last is the current one
}

type runHistory struct {
	number uint64

	Version int `json:"v"`
	// Reducer and Sinks let the next run tell that the id's file or a cursor is lost.
	Reducer string   `json:"reducer"`
	Sinks   []string `json:"sinks"`
	// EventRuns has the first part of the event ids in each topic.
	EventRuns map[sink.Topic]string `json:"event_runs"`
	// OutboxStart is where the committed outbox ended when the run began.
	OutboxStart int64          `json:"outbox_start"`
	Flushes     []flushHistory `json:"flushes"`
	Losses      []wire.Loss    `json:"losses,omitempty"`
}

func (h runHistory) id() string { return h.EventRuns[sink.Metrics] }

// flushHistory describes Count flushes in a row.
type flushHistory struct {
	Count       int   `json:"count"`
	OutboxStart int64 `json:"outbox_start"`
	OutboxEnd   int64 `json:"outbox_end"`
	// Since is a time before which none of their batches was acknowledged.
	Since int64 `json:"since"`
	// Spans lacks the topics that got no event.
	Spans map[sink.Topic]wire.Span `json:"spans"`
}

// openHistory reads the earlier runs and begins a new one. It writes nothing, so
// that a reducer can start on a full disk.
func (r *Reducer) openHistory() error {
	h := &r.history
	h.fs, h.dir = r.opts.fs, r.path("runs")
	if err := h.fs.MakeDir(h.dir); err != nil {
		return err
	}
	names, err := h.fs.List(h.dir)
	if err != nil {
		return err
	}
	var last uint64
	for _, name := range names {
		number, err := strconv.ParseUint(name, 16, 64)
		if err != nil {
			continue // left by an interrupted write
		}
		last = number
		data, err := vfs.ReadFile(h.fs, h.file(number))
		if err != nil {
			return err
		}
		run, intact := decodeRunHistory(data)
		if !intact {
			r.noteDamage("an earlier run's events are still delivered, but not stated again",
				"file", h.file(number), "set_aside", damage.SetAside(h.fs, r.opts.Dir, "runs-"+name, data))
			if err := h.fs.Remove(h.file(number)); err != nil {
				return err
			}
			continue
		}
		if run.Version != historyVersion {
			return fmt.Errorf("%s has format version %d, and this release reads version %d", h.file(number), run.Version, historyVersion)
		}
		run.number = number
		h.runs = append(h.runs, run)
	}
	h.runs = append(h.runs, runHistory{
		number: last + 1, Version: historyVersion, OutboxStart: r.committed.outbox, Sinks: slices.Sorted(maps.Keys(r.opts.Sinks)),
		EventRuns: map[sink.Topic]string{sink.Metrics: r.metricsRun.id, sink.Sets: r.setsRun.id},
	})
	for i := len(h.runs) - 2; i >= 0; i-- {
		committed := h.runs[i+1].OutboxStart
		h.runs[i].Flushes = slices.DeleteFunc(h.runs[i].Flushes, func(f flushHistory) bool { return f.OutboxEnd > committed })
	}
	return nil
}

func (h *history) file(number uint64) string {
	return filepath.Join(h.dir, fmt.Sprintf("%016x", number))
}

func decodeRunHistory(data []byte) (run runHistory, intact bool) {
	line, checksum, _ := bytes.Cut(data, []byte("\n"))
	if strings.TrimSpace(string(checksum)) != fmt.Sprint(crc32.ChecksumIEEE(line)) {
		return run, false
	}
	err := json.Unmarshal(line, &run)
	return run, err == nil || run.Version != historyVersion
}

// snapshot returns the runs. Nothing that they refer to is changed afterwards.
func (h *history) snapshot() []runHistory {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.runs)
}

// previous returns the last run before this one that left a file, if there is one.
func (h *history) previous() runHistory {
	runs := h.snapshot()
	if len(runs) < 2 {
		return runHistory{}
	}
	return runs[len(runs)-2]
}

// update durably replaces the current run with what change makes of a copy.
func (h *history) update(change func(*runHistory)) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	runs := h.snapshot()
	run := runs[len(runs)-1]
	run.Flushes, run.Losses = slices.Clone(run.Flushes), slices.Clone(run.Losses)
	change(&run)
	line, err := json.Marshal(run)
	if err != nil {
		return err
	}
	if err := h.fs.MakeDir(h.dir); err != nil { // it may have been removed since the start
		return err
	}
	if err := vfs.WriteFile(h.fs, h.file(run.number), fmt.Appendf(line, "\n%d\n", crc32.ChecksumIEEE(line))); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.runs[len(h.runs)-1] = run
	return nil
}

// recordFlush saves a flush that is about to be committed, in place of any earlier
// attempt at it.
func (r *Reducer) recordFlush(g *generation, topics ...*blockWriter) error {
	next := flushHistory{Count: 1, OutboxStart: r.committed.outbox, OutboxEnd: r.outbox.End(), Since: g.owed.since, Spans: map[sink.Topic]wire.Span{}}
	for _, w := range topics {
		if w.span.End > 0 {
			next.Spans[w.topic] = w.span
		}
	}
	if len(next.Spans) == 0 {
		return nil
	}
	var cursors []int64
	r.mu.Lock()
	for _, c := range r.cursors {
		cursors = append(cursors, c.pos)
	}
	r.mu.Unlock()
	return r.history.update(func(run *runHistory) {
		run.Flushes = slices.DeleteFunc(run.Flushes, func(f flushHistory) bool { return f.OutboxEnd > next.OutboxStart })
		if len(run.Flushes) >= maxFlushes {
			run.Flushes = mergeOnePair(run.Flushes, cursors)
		}
		run.Flushes = append(run.Flushes, next)
	})
}

// mergeOnePair merges the two neighbours that are smallest for their age, so
// recent flushes stay apart and older ones are ever coarser. It never merges
// what a sink has with what that sink lacks.
func mergeOnePair(flushes []flushHistory, cursors []int64) []flushHistory {
	best, bestCost, age := -1, math.Inf(1), 1
	for i := len(flushes) - 2; i >= 0; i-- {
		a, b := flushes[i], flushes[i+1]
		divided := slices.ContainsFunc(cursors, func(pos int64) bool { return a.OutboxEnd <= pos && pos < b.OutboxEnd })
		if cost := float64(a.Count+b.Count) / float64(age); !divided && cost < bestCost {
			best, bestCost = i, cost
		}
		age += b.Count
	}
	if best < 0 {
		return flushes
	}
	a, b := flushes[best], flushes[best+1]
	merged := flushHistory{a.Count + b.Count, a.OutboxStart, b.OutboxEnd, min(a.Since, b.Since), maps.Clone(a.Spans)}
	for topic, span := range b.Spans {
		if earlier, ok := a.Spans[topic]; ok {
			span.From, span.To = min(span.From, earlier.From), max(span.To, earlier.To)
		}
		merged.Spans[topic] = span
	}
	return slices.Replace(flushes, best, best+2, merged)
}

// forgetOldRuns removes the runs beyond maxEarlierRuns whose events every sink has.
func (r *Reducer) forgetOldRuns() error {
	h := &r.history
	for len(h.runs) > maxEarlierRuns+1 && h.runs[1].OutboxStart <= r.delivered() {
		if err := h.fs.Remove(h.file(h.runs[0].number)); err != nil {
			return err
		}
		h.runs = h.runs[1:]
	}
	return nil
}

// reportLoss durably notes that some windows may be wrong, so that answers name a gap.
// A loss that touches an earlier one of the same Detail joins it.
func (r *Reducer) reportLoss(loss wire.Loss) error {
	for _, run := range r.history.snapshot() {
		if slices.ContainsFunc(run.Losses, func(l wire.Loss) bool { return l.Detail == loss.Detail && l.From <= loss.From && loss.To <= l.To }) {
			return nil
		}
	}
	return r.history.update(func(run *runHistory) {
		i := slices.IndexFunc(run.Losses, func(l wire.Loss) bool { return l.Detail == loss.Detail && l.From <= loss.To && loss.From <= l.To })
		if i < 0 && len(run.Losses) < maxFlushes {
			run.Losses = append(run.Losses, loss)
			return
		}
		if i < 0 { // a failing disk must not make the record too large to write
			i = len(run.Losses) - 1
		}
		joined := &run.Losses[i]
		joined.From, joined.To = min(joined.From, loss.From), max(joined.To, loss.To)
	})
}

// reportOutboxLoss notes that the events between two positions of the outbox will
// not be delivered. Where progress records list them, there is nothing to add: a
// store that lacks their ids names the gap, and one that has them has none.
func (r *Reducer) reportOutboxLoss(from, to int64, detail string) error {
	for _, run := range r.history.snapshot() {
		for _, f := range run.Flushes {
			if f.OutboxStart <= from && from < f.OutboxEnd {
				from = f.OutboxEnd
			}
		}
	}
	if from >= to {
		return nil
	}
	return r.reportLoss(wire.Loss{To: r.latestBatchTime(), Detail: detail})
}
