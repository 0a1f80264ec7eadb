package reducer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/hicam/hicam/discovery"
	"github.com/hicam/hicam/wire"
)

const (
	handoffPath = "/v1/handoff"
	heldPath    = "/v1/held"
)

// PeerRoutes returns the handlers that the other reducers of a [Cluster] call, by
// patterns such as "POST /v1/handoff", which [http.ServeMux.Handle] takes. Mount
// all of them, for peers only: a later release may have more.
func (r *Reducer) PeerRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"POST " + handoffPath: http.HandlerFunc(r.serveHandoff),
		"GET " + heldPath:     http.HandlerFunc(r.serveHeld),
	}
}

var (
	// errAway means that nothing shows the peer to be there.
	errAway     = errors.New("it is away")
	errUnlisted = fmt.Errorf("%w: ZooKeeper does not list it", errAway)
)

// call decodes a peer's answer into reply. The error is errAway, or else the
// peer's *refusal.
func (r *Reducer) call(ctx context.Context, peer discovery.Reducer, method, path string, body []byte, reply any) error {
	scheme := "http://"
	if peer.TLS {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, method, scheme+peer.Address+path, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("%w: %w", errAway, err)
	}
	req.Header["Idempotency-Key"] = nil // lets the client resend on a connection that has gone stale
	res, err := r.opts.PeerClient.Do(req)
	if err != nil {
		return fmt.Errorf("%w: %w", errAway, err)
	}
	defer func() { _ = res.Body.Close() }() // only read
	text, err := io.ReadAll(io.LimitReader(res.Body, 1<<20))
	if err != nil {
		return fmt.Errorf("%w: %w", errAway, err)
	}
	switch answered := res.Header.Get(wire.HomeHeader); {
	case answered != peer.ID && res.StatusCode != http.StatusUnauthorized && res.StatusCode != http.StatusForbidden:
		return fmt.Errorf("%w: something else has its address %s, and answered %d", errAway, peer.Address, res.StatusCode)
	case res.StatusCode == http.StatusOK && json.Unmarshal(text, reply) == nil:
		return nil
	}
	var no wire.ErrorReply
	_ = json.Unmarshal(text, &no) // the status says enough
	return refuse(res.StatusCode, "conflict", "reducer %s answered %d: %.400s", peer.ID, res.StatusCode, no.Error)
}

// handOff gives a batch in its envelope to its home, which counts it unless it
// has before. The record may still be read after handOff returns.
func (r *Reducer) handOff(ctx context.Context, home string, record []byte) (reply wire.Reply, err error) {
	if home == r.id {
		memory := lease{intake: &r.intake}
		defer memory.release()
		return r.takeHandoff(ctx, &memory, record)
	}
	peer, listed := r.find(home)
	if !listed {
		return reply, errUnlisted
	}
	err = r.call(ctx, peer, http.MethodPost, handoffPath, record, &reply)
	return reply, err
}

func isConflict(err error) bool {
	no, ok := errors.AsType[*refusal](err)
	return ok && no.status == http.StatusConflict
}
