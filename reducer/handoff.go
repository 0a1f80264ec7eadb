package reducer

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hicam/hicam/wire"
)

const (
	// forwardTime is well below a client's patience, so that it hears the 202.
	forwardTime    = 2 * time.Second
	mintedIDLength = 26
	// An envelope has a byte for each set, and a set takes four or more, decoded.
	maxRecordBytes = wire.MaxBodyBytes + wire.MaxDecodedBytes/4 + 1<<10
	// Holding leaves this much of the disk to the reducer's own batches, and to moving
	// a queue: that frees nothing until it is through a segment of its log.
	holdReserve = 128 << 20
	// clientRetryTime is for how long HiCam's clients retry a batch.
	clientRetryTime = time.Hour
)

// relay forwards a batch to its home, or else holds it. A forward that failed may
// have been counted all the same, which the home's memory of ids will settle.
func (r *Reducer) relay(ctx context.Context, memory *lease, b *batch, sent []byte) (duplicate, held bool, err error) {
	if b.id = b.ID; len(b.id) == 0 {
		b.id = []byte(randomID(mintedIDLength))
	} else {
		// It may have been counted here when it had another home.
		key := keyOf(b.ID)
		if duplicate, err := r.claim(ctx, key, b); duplicate || err != nil {
			return duplicate, false, err
		}
		r.unclaim(key)
	}
	record := append(b.appendEnvelope(make([]byte, 0, 128+len(b.id)+len(b.setTypes)+len(sent))), sent...)
	memory.charge(cap(record))

	if !r.held.failing(b.home) {
		limited, cancel := context.WithTimeout(ctx, forwardTime)
		defer cancel()
		reply, err := r.handOff(limited, b.home, record)
		switch {
		case err == nil:
			r.metrics.forwarded.Inc()
			return reply.Duplicate, false, nil
		case isConflict(err):
			return false, false, err
		case ctx.Err() != nil:
			return false, false, errSenderLeft
		case errors.Is(err, errAway):
			r.held.stall(b.home)
		}
	}
	if room, err := r.canSpare(int64(len(record)) + holdReserve); err != nil {
		return false, false, err
	} else if !room {
		return false, false, refuse(http.StatusServiceUnavailable, "disk", "the batch's home is away, and this reducer's disk is too full to hold it; retry")
	}
	if err := r.held.add(b.home, record, r.opts.HeldBytes); err != nil {
		return false, false, err
	}
	r.metrics.held.Inc()
	return false, true, nil
}

// canSpare reports whether the disk has bytes beyond what a cut needs.
func (r *Reducer) canSpare(bytes int64) (bool, error) {
	r.mu.Lock()
	need := diskReserve + bytes + r.live.eventBytes() + r.arrivingBytes.Load()
	if r.frozen != nil {
		need += r.frozen.eventBytes()
	}
	r.mu.Unlock()
	free, err := r.space.get(r.opts.fs, r.opts.Dir, need)
	return free >= need, err
}

// serveHandoff takes a batch from a peer. It never passes the batch on, so none
// can circle between reducers whose lists differ.
func (r *Reducer) serveHandoff(w http.ResponseWriter, req *http.Request) {
	start := time.Now()
	memory := lease{intake: &r.intake}
	defer memory.release()
	o := outcome{home: r.id}
	record, err := memory.readBody(w, req, maxRecordBytes)
	if err == nil {
		o.Reply, err = r.takeHandoff(req.Context(), &memory, record)
	}
	r.answer(w, req, start, o, err)
}

func (r *Reducer) takeHandoff(ctx context.Context, memory *lease, record []byte) (reply wire.Reply, err error) {
	b := batches.Get().(*batch)
	defer b.release()
	var sent []byte
	if b.envelope, sent, err = parseEnvelope(record); err != nil {
		return reply, refuse(http.StatusBadRequest, "invalid", "%v", err)
	}
	if b.home != r.id {
		return reply, refuse(http.StatusMisdirectedRequest, "other_home", "this is reducer %s, not the batch's home %.64q", r.id, b.home)
	}
	if err := r.decode(ctx, memory, b, sent, nil); err != nil {
		return reply, err
	}
	reply.Accepted = len(b.Points)
	// No batch was counted long before its own time, whatever the receiver's clock said.
	received := max(b.receivedMS, b.timeMS-maxAhead.Milliseconds())
	inDoubt := b.rehomed || r.mayHaveForgotten(time.UnixMilli(received))
	if reply.Duplicate, err = r.admit(ctx, b, sent, inDoubt); err != nil || reply.Duplicate {
		return reply, err
	}
	if inDoubt {
		r.metrics.inDoubt.Inc()
		r.warnings.warn("in doubt", "counted a batch that may have been counted before: it was held past the hold limit, or until its id may have been forgotten",
			"id", string(b.ID), "first_received", time.UnixMilli(b.receivedMS))
	}
	return reply, nil
}
