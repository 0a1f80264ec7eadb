package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DrainPath is the route that starts a drain, and says how far it is.
const DrainPath = "/v1/drain"

// DrainReply is its answer.
type DrainReply struct {
	ID         string   `json:"id"`
	Drained    bool     `json:"drained"`
	WaitingFor []string `json:"waiting_for"`
}

const drainPoll = 500 * time.Millisecond

// Drain returns once the reducer is drained, and tells out what it waits for.
func (s Server) Drain(ctx context.Context, stay bool, out io.Writer) error {
	ask := url.Values{"stay": {strconv.FormatBool(stay)}}
	var last DrainReply
	for {
		reply, err := s.drainStep(ctx, ask)
		switch {
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("%w; no longer waiting for %s; a drain that has begun goes on, and only a restart of the reducer cancels it",
				context.Cause(ctx), cmp.Or(strings.Join(last.WaitingFor, ", and for "), "an answer from --server"))
		case err != nil && last.ID != "":
			return fmt.Errorf("reducer %s is not drained; run this again: %w", last.ID, err)
		case err != nil:
			return err
		case reply.Drained:
			_, err := fmt.Fprintf(out, "reducer %s is drained\n", reply.ID)
			return err
		}
		for _, reason := range reply.WaitingFor {
			if !slices.Contains(last.WaitingFor, reason) {
				_, _ = fmt.Fprintln(out, "waiting for", reason) // the drain matters more
			}
		}
		last = reply
		ask.Set("id", reply.ID) // so that a load balancer cannot lead this to drain them all
		select {
		case <-ctx.Done():
		case <-time.After(drainPoll):
		}
	}
}

func (s Server) drainStep(ctx context.Context, ask url.Values) (reply DrainReply, _ error) {
	body, err := s.Do(ctx, http.MethodPost, DrainPath, ask, nil)
	if err != nil {
		return reply, err
	}
	defer func() { _ = body.Close() }() // only read
	err = json.NewDecoder(body).Decode(&reply)
	return reply, err
}
