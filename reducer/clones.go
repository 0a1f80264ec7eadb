package reducer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/wire"
)

// A copy of a reducer's directory has the same id and the same journal, so running it would
// count that journal again, and let two reducers each count a batch and its retry.
//
// Before it replays anything, a reducer therefore looks for its id elsewhere, and refuses to
// start if
//
//   - a live reducer answers with it, at the address in ZooKeeper or that of the directory's
//     last run (here), or
//   - the progress topic shows that the journal was flushed past the directory's commit (otherruns.go).
//
// Neither is true after a restart or a move. If it could not look, it starts, and both ways
// go on while it runs. Of two runs that meet, the later one steps back, and the windows that
// it has counted in are named as a gap.

const (
	// addressFile has the address of a run that has not closed.
	addressFile = "address"
	// steppedBackFile keeps a directory that has stepped back from taking batches again.
	steppedBackFile = "stepped-back"

	// A start waits this long for ZooKeeper's list, and this long for a reducer's answer.
	listWait, askCloneTime = 2 * time.Second, time.Second
)

var errSteppingBack = refuse(http.StatusServiceUnavailable, "closing", "another reducer runs under this one's id, so this one is shutting down; retry")

// runStart orders the runs of a reducer. Both of two runs compare the same pair, so they
// agree on which is the later whatever their clocks read.
type runStart struct {
	Run     string `json:"run,omitempty"`
	Started int64  `json:"started,omitempty"` // in Unix milliseconds; 0 from the first release
}

func (a runStart) before(b runStart) bool {
	return a.Started < b.Started || a.Started == b.Started && a.Run < b.Run
}

// clones is a reducer's guard against copies of its directory.
type clones struct {
	self             runStart
	others           otherRuns
	deliveredAtStart int64 // a position of the outbox
	steppingBack     chan struct{}
	stepBackOnce     sync.Once
}

// refuseIfCopy is the step of recovery that comes before any log is opened.
func (r *Reducer) refuseIfCopy() error {
	r.clones.self = runStart{r.metricsRun.id, r.now().UnixMilli()}
	r.clones.others = otherRuns{openedAt: r.committed.journal, flushed: map[string]flushedBy{}}
	if r.opts.Address == "" {
		return nil
	}
	var reading sync.WaitGroup
	reading.Go(r.readEarlierRuns)
	original, alive := r.findOriginal()
	reading.Wait()

	if _, err := vfs.ReadFile(r.opts.fs, r.path(steppedBackFile)); err == nil {
		r.clones.stepBackOnce.Do(func() { close(r.clones.steppingBack) }) // it only delivers what is left
		return nil
	}
	if alive {
		return fmt.Errorf("reducer %s is already running at %s, so %s is a copy of its directory, and would count its batches again; "+
			"remove it to start a new reducer here, or stop the other if that is the copy", r.id, original.Address, r.opts.Dir)
	}
	if r.clones.others.overtaken() {
		return fmt.Errorf("%s is an old copy of the directory of reducer %s, which has since counted more, so it would count batches again; "+
			"start the reducer on its newest directory, or remove this one to start a new reducer here", r.opts.Dir, r.id)
	}
	address, _ := json.Marshal(discovery.Reducer{ID: r.id, Address: r.opts.Address, TLS: r.opts.TLS}) // only strings
	_ = vfs.WriteFile(r.opts.fs, r.path(addressFile), address)                                        // it must start on a full disk, too
	return nil
}

// findOriginal asks the places where a reducer with this id was last known to run.
func (r *Reducer) findOriginal() (original discovery.Reducer, alive bool) {
	if r.newID {
		return original, false
	}
	var last discovery.Reducer
	data, err := vfs.ReadFile(r.opts.fs, r.path(addressFile))
	if err == nil && json.Unmarshal(data, &last) == nil && r.answersAsThisReducer(last, "") {
		return last, true
	}
	if r.opts.Cluster == nil {
		return original, false
	}
	for start := time.Now(); !r.opts.Cluster.Current() && time.Since(start) < listWait; {
		time.Sleep(5 * time.Millisecond)
	}
	listed, ok := r.find(r.id)
	return listed, ok && listed.Address != last.Address && r.answersAsThisReducer(listed, "")
}

// Alive is for [discovery.Options.Alive]. It asks the process that ZooKeeper lists under this
// reducer's id whether it is running. If so, the later of the two steps back.
func (r *Reducer) Alive(listed discovery.Reducer) bool {
	self := r.clones.self
	query := url.Values{"reducer": {r.id}, "run": {self.Run}, "started": {strconv.FormatInt(self.Started, 10)}}
	return r.isSteppingBack() || r.answersAsThisReducer(listed, "?"+query.Encode())
}

// answersAsThisReducer reports whether another run takes batches under this id at an address.
// With a query, the two runs meet.
func (r *Reducer) answersAsThisReducer(peer discovery.Reducer, query string) bool {
	if peer.ID != r.id || peer.Address == r.opts.Address {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), askCloneTime)
	defer cancel()
	var reply heldReply
	if err := r.call(ctx, peer, http.MethodGet, heldPath+query, nil, &reply); err != nil || reply.SteppedBack || reply.Run == r.clones.self.Run {
		return false
	}
	if query != "" {
		r.meet(reply.runStart)
	}
	return true
}

// meetCaller takes the query that [Reducer.Alive] sends.
func (r *Reducer) meetCaller(query url.Values) {
	started, err := strconv.ParseInt(query.Get("started"), 10, 64)
	if err == nil && query.Get("reducer") == r.id && query.Get("run") != r.clones.self.Run {
		r.meet(runStart{query.Get("run"), started})
	}
}

// meet takes another run that is alive under this reducer's id.
func (r *Reducer) meet(other runStart) {
	if r.clones.self.before(other) {
		r.warnings.warn("clone", "another process runs under this reducer's id, from a copy of its data directory; that one started later, and is to stop", "run", other.Run)
		return
	}
	r.clones.stepBackOnce.Do(func() {
		r.opts.Logger.Error("another process has run under this reducer's id for longer, so this one takes no more batches", "run", other.Run)
		r.barrier.Lock() // so that no batch is counted after the gap is measured
		close(r.clones.steppingBack)
		r.barrier.Unlock()
		r.held.locked(func() { r.held.seal = true })
		r.reportOverlap(r.countedWindows())
		if err := vfs.WriteFile(r.opts.fs, r.path(steppedBackFile), nil); err != nil {
			r.opts.Logger.Error("could not mark the data directory as a copy", "error", err)
		}
	})
}

// SteppingBack returns a channel that is closed once the reducer has found an earlier run alive
// under its id. It then counts no more batches. The caller has the cluster stop listing it, and
// calls [Reducer.Close], which delivers what it has and returns an error.
func (r *Reducer) SteppingBack() <-chan struct{} { return r.clones.steppingBack }

func (r *Reducer) isSteppingBack() bool {
	select {
	case <-r.clones.steppingBack:
		return true
	default:
		return false
	}
}

// countedWindows covers the batches that this run has counted, from the journal or from senders,
// and those that earlier runs left undelivered: a copy may have restarted while Kafka was away.
func (r *Reducer) countedWindows() timeRange {
	windows := r.journalMark.current().windows // first, since a flush moves them to the history
	for _, run := range r.history.snapshot() {
		for _, flush := range run.Flushes {
			if flush.OutboxEnd <= r.clones.deliveredAtStart {
				continue
			}
			for _, span := range flush.Spans {
				windows = windows.union(timeRange{span.From, span.To})
			}
		}
	}
	return windows
}

// reportOverlap names a gap for the windows in which two directories may each have counted a batch.
func (r *Reducer) reportOverlap(windows timeRange) {
	if windows == (timeRange{}) {
		return
	}
	loss := wire.Loss{From: windows.from, To: windows.to, Detail: "a copy of its data directory ran too, so batches may be counted twice"}
	if err := r.reportLoss(loss); err != nil {
		r.opts.Logger.Error("could not record that batches may be counted twice", "error", err)
	}
}

// awaitHandOver gives a reducer that steps back the time to pass on what it holds for others.
func (r *Reducer) awaitHandOver(ctx context.Context) {
	for r.isSteppingBack() && ctx.Err() == nil {
		if held, _ := r.held.backlog(); len(held) == 0 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// closeError is what Close returns, given what it has left undone.
func (r *Reducer) closeError(left error) error {
	if !r.isSteppingBack() {
		return left
	}
	cause := fmt.Sprintf("%s shares the id %s with a reducer that started earlier, so one is a copy of the other, and this one has stepped back", r.opts.Dir, r.id)
	if left != nil {
		return fmt.Errorf("%s; start it again to deliver the rest: %w", cause, left)
	}
	return errors.New(cause + "; it has delivered all that it acknowledged, so remove it to start a new reducer here")
}

// forgetAddress saves the next run from asking after this one.
func (r *Reducer) forgetAddress() {
	if r.opts.Address != "" {
		_ = r.opts.fs.Remove(r.path(addressFile)) // or else that run asks in vain
	}
}
