package reducer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

// A batch's time may be this far ahead of the clock.
const maxAhead = time.Hour

// refusal is an answer other than 200.
type refusal struct {
	status  int
	reason  string // a label of hicam_batches_refused_total
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, reason, format string, args ...any) error {
	return &refusal{status, reason, fmt.Sprintf(format, args...)}
}

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "too_large", "the body is past the limit of 16 MiB as sent; compress or split the batch")

// ServeHTTP takes the batch that a request holds; mount it at [wire.BatchesPath].
// It answers 200 only once the batch is durable. The server should have a
// ReadTimeout, which is how long a stalled sender keeps its share of memory.
func (r *Reducer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	start := time.Now()
	w.Header().Set(wire.HomeHeader, r.id)
	w.Header().Set("Content-Type", "application/json")
	reply, err := r.receive(req, start)
	if err == nil {
		r.metrics.ackSeconds.Observe(time.Since(start).Seconds())
		_ = json.NewEncoder(w).Encode(reply) // a sender that is gone retries
		return
	}
	no, ok := errors.AsType[*refusal](err)
	if !ok {
		no = &refusal{http.StatusServiceUnavailable, "disk", "the batch could not be stored; retry: " + err.Error()}
	}
	r.metrics.refused.WithLabelValues(no.reason).Inc()
	r.warnings.warn(no.reason, "refused a batch", "status", no.status, "error", no.message, "from", req.RemoteAddr)
	if no.status == http.StatusTooManyRequests || no.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(no.status)
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	_ = out.Encode(wire.ErrorReply{Error: no.message})
}

func (r *Reducer) receive(req *http.Request, now time.Time) (reply wire.Reply, err error) {
	b := batches.Get().(*batch)
	defer b.release()
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	b.proto = strings.EqualFold(strings.TrimSpace(mediaType), wire.ContentTypeProto)
	if b.encoding, err = parseEncoding(req.Header.Get("Content-Encoding")); err != nil {
		return reply, err
	}
	if req.ContentLength > wire.MaxBodyBytes {
		return reply, errBodyTooLarge
	}
	if home := req.Header.Get(wire.HomeHeader); home != "" && home != r.id {
		return reply, refuse(http.StatusServiceUnavailable, "other_home",
			"this is reducer %s, and only its home %.64q may count the batch; send it there", r.id, home)
	}

	memory := lease{used: &r.intakeBytes}
	defer memory.release()
	sent, err := readBody(&memory, req)
	if err != nil {
		return reply, err
	}
	if err := r.decode(req.Context(), &memory, b, sent); err != nil {
		return reply, err
	}

	b.home, b.receivedMS, b.timeMS = r.id, now.UnixMilli(), now.UnixMilli()
	if b.HasTime && b.TimeMS > now.Add(maxAhead).UnixMilli() {
		reply.Warning = "time is more than an hour ahead of the reducer's clock, so the batch counts at its arrival time"
		r.metrics.future.Inc()
		r.warnings.warn("future", "a batch's "+reply.Warning, "from", req.RemoteAddr)
	} else if b.HasTime {
		b.timeMS = b.TimeMS
	}
	reply.Accepted = len(b.Points)
	reply.Duplicate, err = r.admit(req.Context(), b, sent)
	return reply, err
}

func readBody(memory *lease, req *http.Request) ([]byte, error) {
	sent, err := memory.readAll(req.Body, int(req.ContentLength), wire.MaxBodyBytes)
	switch {
	case err == nil || errors.Is(err, errIntakeFull):
		return sent, err
	case errors.Is(err, errTooLong):
		return nil, errBodyTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusServiceUnavailable, "incomplete", "the body took too long to arrive; retry")
	}
	// The batch itself may be fine, and 400 would tell its sender to give it up.
	return nil, refuse(http.StatusServiceUnavailable, "incomplete", "the body did not arrive whole; retry: %v", err)
}

// decode works on few bodies at a time, and on one large one, because its
// memory can be counted only afterwards.
func (r *Reducer) decode(ctx context.Context, memory *lease, b *batch, sent []byte) error {
	if err := r.decoders.Acquire(ctx, 1); err != nil {
		return errSenderLeft
	}
	body, err := memory.decompress(sent, b.encoding)
	if err == nil && len(body) > largeBytes {
		r.decoders.Release(1)
		if err := r.largeDecoder.Acquire(ctx, 1); err != nil {
			return errSenderLeft
		}
		defer r.largeDecoder.Release(1)
	} else {
		defer r.decoders.Release(1)
	}
	if err != nil {
		return err
	}
	if r.intakeBytes.Load() > intakeBytes {
		return errIntakeFull
	}
	err = b.decode(body, r.rules.Load().pins)
	memory.charge(b.Bytes() + b.setBytes)
	if e, ok := errors.AsType[*flat.Error](err); ok && e.TooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "too_large", "%v", err)
	} else if err != nil && (bytes.HasPrefix(body, []byte("\x1f\x8b")) || bytes.HasPrefix(body, []byte("\x28\xb5\x2f\xfd"))) {
		return refuse(http.StatusBadRequest, "invalid", "the body is compressed; say so in Content-Encoding")
	} else if err != nil {
		return refuse(http.StatusBadRequest, "invalid", "%v", err)
	}
	return nil
}

var errSenderLeft = refuse(http.StatusServiceUnavailable, "incomplete", "the sender did not wait for the answer")
