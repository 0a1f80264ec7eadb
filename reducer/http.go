package reducer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/wire"
)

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
// It answers 200 only once the batch is durable at its home, and 202 once it is
// held here for that home. The server should have a ReadTimeout, which is how
// long a stalled sender keeps its share of memory. To take that back sooner when
// others need it, the reducer sets a read deadline with an [http.ResponseController].
func (r *Reducer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	start := time.Now()
	o := outcome{home: r.id}
	err := r.receive(w, req, &o)
	if r.held.sealed() {
		w.Header().Set("Connection", "close") // a load balancer moves a client only when it connects anew
	}
	r.answer(w, req, start, o, err)
}

// outcome is what became of a batch, as far as that is known.
type outcome struct {
	wire.Reply
	home string
	held bool
}

func (r *Reducer) answer(w http.ResponseWriter, req *http.Request, start time.Time, o outcome, err error) {
	w.Header().Set(wire.HomeHeader, o.home)
	w.Header().Set("Content-Type", "application/json")
	if err == nil {
		r.metrics.ackSeconds.Observe(time.Since(start).Seconds())
		if o.held {
			w.WriteHeader(http.StatusAccepted)
		}
		_ = json.NewEncoder(w).Encode(o.Reply) // a sender that is gone retries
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

func (r *Reducer) receive(w http.ResponseWriter, req *http.Request, o *outcome) (err error) {
	b := batches.Get().(*batch)
	defer b.release()
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	b.proto = strings.EqualFold(strings.TrimSpace(mediaType), wire.ContentTypeProto)
	if b.encoding, err = parseEncoding(req.Header.Get("Content-Encoding")); err != nil {
		return err
	}
	switch b.home = req.Header.Get(wire.HomeHeader); {
	case b.home == "" || b.home == r.id:
	case !namePattern.MatchString(b.home):
		return refuse(http.StatusBadRequest, "invalid", "%s: %.80q is not a reducer's id; take one from /v1/reducers", wire.HomeHeader, b.home)
	case r.opts.Cluster == nil:
		return refuse(http.StatusServiceUnavailable, "other_home",
			"this is reducer %s, which is in no cluster, and only its home %q may count the batch; send it there", r.id, b.home)
	default:
		o.home = b.home
	}

	memory := lease{intake: &r.intake}
	defer memory.release()
	sent, err := memory.readBody(w, req, wire.MaxBodyBytes)
	if err != nil {
		return err
	}
	b.isNew = true
	err = r.decode(req.Context(), &memory, b, sent, r.rules.Load().pins)
	o.Accepted = len(b.Points)
	if b.pastCardinality {
		o.Duplicate, err = r.refuseUnlessCounted(req.Context(), b, err)
		return err
	}
	if err != nil {
		return err
	}

	if b.home == "" {
		b.home = r.homeFor(b)
	}
	o.home = b.home
	o.Warning, err = r.date(b, req.RemoteAddr)
	switch {
	case err != nil:
		o.Duplicate, err = r.refuseUnlessCounted(req.Context(), b, err)
	case b.home == r.id:
		o.Duplicate, err = r.admit(req.Context(), b, sent, false)
	default:
		o.Duplicate, o.held, err = r.relay(req.Context(), &memory, b, sent)
	}
	if err == nil {
		r.warnOfUpperUUIDs(b, &o.Reply, req.RemoteAddr)
	}
	return err
}

// decode works on few bodies at a time, and on one large one, because its
// memory can be counted only afterwards.
func (r *Reducer) decode(ctx context.Context, memory *lease, b *batch, sent []byte, pins map[string]bitmapagg.IDType) error {
	if err := r.decoders.enter(ctx); err != nil {
		return err
	}
	body, err := memory.decompress(sent, b.encoding)
	if err == nil && len(body) > largeBytes {
		r.decoders.leave()
		if err := r.largeDecoder.Acquire(ctx, 1); err != nil {
			return errSenderLeft
		}
		defer r.largeDecoder.Release(1)
	} else {
		defer r.decoders.leave()
	}
	if err != nil {
		return err
	}
	if !r.intake.fits(intakeBytes) {
		return errIntakeFull
	}
	err = b.decode(body, pins)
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
