package fsclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/secret"
	"github.com/hicam/hicam/reporter"
)

// closeTimeout is shorter than the reporter's own: the program did not ask to wait for HiCam.
const closeTimeout = 5 * time.Second

// settings reads environment variables, and gathers all that is wrong with them.
type settings struct{ problems []error }

func (s *settings) err() error {
	if len(s.problems) == 0 {
		return nil
	}
	return fmt.Errorf("fsclient: %w", errors.Join(s.problems...))
}

func (s *settings) refuse(name, want string) {
	s.problems = append(s.problems, fmt.Errorf("%s is %q; write %s", name, s.text(name), want))
}

// text drops quotes too, which Docker's --env-file leaves in.
func (s *settings) text(name string) string {
	return strings.Trim(strings.TrimSpace(os.Getenv(name)), `"'`)
}

func (s *settings) flag(name string, unset bool) bool {
	switch strings.ToLower(s.text(name)) {
	case "":
		return unset
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
	default:
		s.refuse(name, "true or false")
	}
	return false
}

// duration returns 0 if the variable is not set.
func (s *settings) duration(name string) time.Duration {
	d, err := time.ParseDuration(s.text(name))
	if s.text(name) != "" && (err != nil || d < time.Millisecond) {
		s.refuse(name, "a time of 1ms or more with its unit, such as 10s")
	}
	return d
}

func (s *settings) maxPaths() int {
	n, err := strconv.Atoi(cmp.Or(s.text("HICAM_MAX_PATHS"), strconv.Itoa(defaultMaxPaths)))
	if err != nil || n < 1 {
		s.refuse("HICAM_MAX_PATHS", "a positive number in plain digits")
	}
	return n
}

func (s *settings) reporterOptions() reporter.Options {
	// Not http.DefaultTransport, which the program may have metered.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second}
	opts := reporter.Options{
		Interval:     s.duration("HICAM_INTERVAL"),
		Window:       s.duration("HICAM_WINDOW"),
		CloseTimeout: cmp.Or(s.duration("HICAM_CLOSE_TIMEOUT"), closeTimeout),
		Client:       &http.Client{Transport: transport},
		Token:        s.token(),
		RequireTLS:   s.flag("HICAM_REQUIRE_TLS", false),
	}
	scheme := "http://"
	config := s.tls("HICAM_TLS", false)
	if config != nil || opts.RequireTLS {
		scheme = "https://"
	}
	if config != nil {
		transport.TLSClientConfig = config() // for a way through a proxy
		transport.DialTLSContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
			return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: transport.TLSHandshakeTimeout}, Config: config()}).DialContext(ctx, network, addr)
		}
	}
	for url := range strings.FieldsSeq(strings.ReplaceAll(s.text("HICAM_URLS"), ",", " ")) {
		if strings.ContainsAny(url, "@?") { // said here, because the reporter would quote it
			s.problems = append(s.problems, errors.New("HICAM_URLS holds credentials or a query; put a token in the file that HICAM_TOKEN_FILE names"))
		}
		if !strings.Contains(url, "://") {
			url = scheme + url
		}
		opts.URLs = append(opts.URLs, url)
	}
	if opts.URLs == nil {
		opts.ZooKeeper = s.text("HICAM_ZOOKEEPER")
		opts.ZooKeeperTLS = s.tls("HICAM_ZOOKEEPER", s.flag("HICAM_ZOOKEEPER_TLS", false))
		opts.RequireTLS = opts.RequireTLS || config != nil
	}
	return opts
}

// tls follows the files that prefix_CA, _CERT and _KEY name. It returns nil if TLS is not asked for.
func (s *settings) tls(prefix string, asked bool) func() *tls.Config {
	ca, cert, key := s.text(prefix+"_CA"), s.text(prefix+"_CERT"), s.text(prefix+"_KEY")
	if !asked && ca+cert+key == "" {
		return nil
	}
	// Package secret names flags.
	names := strings.NewReplacer(prefix+"-ca", prefix+"_CA", prefix+"-cert", prefix+"_CERT", prefix+"-key", prefix+"_KEY")
	renamed := func(err error) error { return errors.New(names.Replace(err.Error())) }
	config, err := secret.ClientTLS(prefix, ca, cert, key, func(err error) { warnOfStaleSecret(renamed(err)) })
	if err != nil {
		s.problems = append(s.problems, renamed(err))
	}
	return config
}

func (s *settings) token() func() string {
	const name = "HICAM_TOKEN_FILE"
	path := s.text(name)
	if path == "" {
		return nil
	}
	watched, err := secret.Watch(func() (string, error) { return firstToken(name, path) }, warnOfStaleSecret, path)
	if err != nil {
		s.problems = append(s.problems, err)
		return nil
	}
	return watched.Get
}

// firstToken reads a file in the form of the server's: a token a line, and comments.
func firstToken(name, path string) (string, error) {
	lines, err := secret.Lines(name, path)
	for _, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 1:
			return words[0], nil
		case len(words) > 1:
			return "", fmt.Errorf("%s: write the token alone on its line, and put # before a comment", name)
		}
	}
	return "", cmp.Or(err, fmt.Errorf("%s: the file holds no token", name))
}

func warnOfStaleSecret(err error) {
	slog.Warn("hicam: a changed file cannot be used, so its last good content stays", "error", err)
}
