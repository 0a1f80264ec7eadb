// Package remote is how a subcommand asks a running server.
package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hicam/hicam/wire"
)

// Server is the flag that names the server. Commands embed it.
type Server struct {
	URL string `name:"server" default:"http://127.0.0.1:8470" placeholder:"URL" help:"The server to ask."`
}

// Refusal is an answer with an error status.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Do returns the body of a successful answer, which the caller closes.
func (s Server) Do(ctx context.Context, method, path string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	base := strings.TrimSuffix(s.URL, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	req, err := http.NewRequestWithContext(ctx, method, base+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("no answer from hicam serve at --server: %w", err)
	}
	if res.StatusCode < 300 {
		return res.Body, nil
	}
	defer func() { _ = res.Body.Close() }() // only read
	var reply wire.ErrorReply
	if json.NewDecoder(io.LimitReader(res.Body, 1<<20)).Decode(&reply) != nil || reply.Error == "" {
		reply.Error = fmt.Sprintf("%s answered %s", req.URL.Redacted(), res.Status)
	}
	return nil, &Refusal{res.StatusCode, reply.Error}
}

// Get decodes a JSON answer into v.
func (s Server) Get(ctx context.Context, path string, query url.Values, v any) error {
	body, err := s.Do(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // only read
	if err := json.NewDecoder(body).Decode(v); err != nil {
		return fmt.Errorf("the answer from %s: %w", path, err)
	}
	return nil
}
