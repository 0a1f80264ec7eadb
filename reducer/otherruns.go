package reducer

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/hicam/hicam/sink"
	"github.com/hicam/hicam/wire"
)

// A start waits progressWait for each read of the progress topic, and this long for all of it.
const readEarlierRunsTime = 30 * time.Second

// ProgressReader follows the progress records of all reducers. A [sink.ProgressReader] is one.
type ProgressReader interface {
	// Read returns the next records. completeAt is not zero if they reach the end.
	Read(ctx context.Context) (values [][]byte, completeAt time.Time, err error)
}

// otherRuns is what the progress topic says of the other runs under this reducer's id. It is
// for one goroutine at a time.
type otherRuns struct {
	// openedAt is how far this directory had flushed its journal when the run began.
	openedAt int64
	flushed  map[string]flushedBy // by run
	records  int
	// caughtUp says that the topic has been read to its end, so further records are new.
	caughtUp bool
}

// flushedBy is the journal position in a run's last status, with that record's time and place in the topic.
type flushedBy struct {
	journal, timeMS int64
	record          int
}

func (o *otherRuns) last() (last flushedBy) {
	for _, f := range o.flushed {
		if f.record > last.record {
			last = f
		}
	}
	return last
}

// overtaken reports whether the reducer's last status had flushed more of the journal than this
// directory. Its own runs never have, because a commit is durable before any record states it.
//
// Only the last status counts, and none of a run that stepped back, so that a copy which ran
// for a while does not lock out the original.
func (o *otherRuns) overtaken() bool { return o.caughtUp && o.last().journal > o.openedAt }

// readEarlierRuns reads the topic to its end, unless Kafka is away or denies it.
func (r *Reducer) readEarlierRuns() {
	if r.opts.ProgressReader == nil || r.newID {
		return
	}
	for start := time.Now(); !r.clones.others.caughtUp && time.Since(start) < readEarlierRunsTime; {
		ctx, cancel := context.WithTimeout(context.Background(), progressWait)
		err := r.readOtherRuns(ctx)
		cancel()
		if err != nil {
			r.opts.Logger.Info("cannot yet tell from the progress topic whether the data directory is a copy; starting", "reason", err)
			return
		}
	}
}

// followOtherRuns reads on until ctx ends.
func (r *Reducer) followOtherRuns(ctx context.Context) {
	others := &r.clones.others
	for ctx.Err() == nil {
		wasCaughtUp := others.caughtUp
		err := r.readOtherRuns(ctx)
		if !wasCaughtUp && others.overtaken() {
			r.opts.Logger.Error("the data directory is an old copy, which Kafka could not tell at the start; answers name a gap where it may have counted batches again")
			r.reportOverlap(r.countedWindows())
			// It also lacks the ids of the last batches that the original took, which may be retried.
			end := others.last().timeMS
			r.reportOverlap(timeRange{end - clientRetryTime.Milliseconds(), end + maxProgressInterval.Milliseconds()})
		}
		if err == nil && !others.caughtUp {
			continue
		}
		pause := time.Second
		if errors.Is(err, sink.ErrDenied) {
			pause = deniedRetry
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (r *Reducer) readOtherRuns(ctx context.Context) error {
	others := &r.clones.others
	values, completeAt, err := r.opts.ProgressReader.Read(ctx)
	for _, value := range values {
		if !bytes.Contains(value, []byte(r.id)) {
			continue // saves parsing the other reducers' records
		}
		p, err := wire.ParseProgress(value)
		if err != nil || p.Reducer != r.id || p.Run == r.clones.self.Run {
			continue
		}
		others.records++
		if p.SteppedBack {
			delete(others.flushed, p.Run)
		}
		if p.Status == nil {
			continue
		}
		others.flushed[p.Run] = flushedBy{p.Status.Journal, p.Time, others.records}
		// The last write of a killed run can reach Kafka after this one has started.
		if others.caughtUp && p.Time > r.clones.self.Started {
			r.hearLiveRun(p)
		}
	}
	others.caughtUp = others.caughtUp || !completeAt.IsZero()
	return err
}

// hearLiveRun takes a status that another run wrote while this one was running.
func (r *Reducer) hearLiveRun(p wire.Progress) {
	other := runStart{p.Run, p.Status.Started}
	if !p.Status.Stopped {
		r.meet(other)
	}
	if other.before(r.clones.self) {
		r.reportOverlap(r.countedWindows())
		return
	}
	// The later run names the gap too, but it may be killed before it learns of this one.
	var windows timeRange
	for _, delivered := range p.Delivered {
		for _, span := range delivered.Spans {
			windows = windows.union(timeRange{span.From, span.To})
		}
	}
	r.reportOverlap(windows)
}
