// Package remote is how a subcommand asks a running server.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hicam/hicam/internal/access"
	"github.com/hicam/hicam/wire"
)

// Server is the flags that name the server, and say who asks. Commands embed it.
type Server struct {
	URL string `name:"server" default:"127.0.0.1:8470" placeholder:"URL" help:"The server to ask. Without a scheme it is http, or https if there is any --tls flag. Default: 127.0.0.1:8470."`
	access.Credentials

	link *link
}

// link is what the flags come to.
type link struct {
	base, token string
	client      *http.Client
}

// AfterApply is called by kong. It reads the files once for all requests, since one may be a pipe.
func (s *Server) AfterApply() error {
	if s.link != nil {
		return nil
	}
	token, err := s.Token()
	if err != nil {
		return err
	}
	config, err := s.TLS()
	if err != nil {
		return err
	}
	transport, scheme := http.DefaultTransport, "http://"
	if config != nil {
		own := http.DefaultTransport.(*http.Transport).Clone()
		own.TLSClientConfig = config
		transport, scheme = own, "https://"
	}
	s.link = &link{strings.TrimSuffix(s.URL, "/"), token, &http.Client{Transport: transport}}
	if !strings.Contains(s.URL, "://") {
		s.link.base = scheme + s.link.base
	}
	if token != "" {
		// A redirect could take the token to another port, or out of TLS.
		s.link.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return nil
}

// Refusal is an answer with an error status.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Do returns the body of a successful answer, which the caller closes.
func (s Server) Do(ctx context.Context, method, path string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	if err := s.AfterApply(); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, s.link.base+path+"?"+query.Encode(), body)
	if err != nil { // which quotes the URL, with any password
		return nil, errors.New("--server: this is no address such as https://host:8470")
	}
	if s.link.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.link.token)
	}
	res, err := s.link.client.Do(req)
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
		if res.StatusCode == http.StatusBadRequest && req.URL.Scheme == "http" {
			reply.Error += "; if it speaks TLS, write https:// in --server"
		}
	}
	if res.StatusCode == http.StatusUnauthorized && s.link.token == "" {
		reply.Error += "; give --token-file"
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
