package fsclient

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/hicam/hicam/fsclient/internal/identity"
	"github.com/hicam/hicam/reporter"
)

var sayOff sync.Once

// FromEnvironment returns a Meter that reports to HICAM_URLS or HICAM_ZOOKEEPER, under [Tags]. It does
// not wait for HiCam. Close it before the program exits.
//
// The Meter is nil, which is switched off and as usable as any other, if HICAM_ENABLED is false, if
// neither address is set, or if there is an error. So a program may log the error and go on.
func FromEnvironment() (*Meter, error) {
	var s settings
	if !s.flag("HICAM_ENABLED", true) {
		return nil, s.err()
	}
	if s.text("HICAM_URLS") == "" && s.text("HICAM_ZOOKEEPER") == "" {
		sayOff.Do(func() { slog.Info("hicam: I/O is not metered, as neither HICAM_URLS nor HICAM_ZOOKEEPER is set") })
		return nil, nil
	}
	opts, maxPaths := s.reporterOptions(), s.maxPaths()
	if err := s.err(); err != nil {
		return nil, err
	}
	opts.Tags = Tags()
	r, err := reporter.New(opts)
	if err != nil {
		return nil, fmt.Errorf("fsclient: from the HICAM_ variables: %w", err)
	}
	m := newMeter(r, maxPaths)
	m.close = func() error {
		defer opts.Client.CloseIdleConnections()
		return r.Close()
	}
	return m, nil
}

// New returns a Meter that uses the program's own reporter, and its tags. Of the environment it heeds
// only HICAM_ENABLED and HICAM_MAX_PATHS. As with [FromEnvironment], a nil Meter is switched off.
func New(r *reporter.Reporter) (*Meter, error) {
	if r == nil {
		return nil, errors.New("fsclient: the reporter is nil")
	}
	var s settings
	if !s.flag("HICAM_ENABLED", true) {
		return nil, s.err()
	}
	maxPaths := s.maxPaths()
	if err := s.err(); err != nil {
		return nil, err
	}
	return newMeter(r, maxPaths), nil
}

// Tags returns app, container, host, user, engine and zone, for [reporter.Options]. They come from
// HICAM_APP and the like, else from the variables of Spark, YARN or Kubernetes, else from the process
// itself. Zone is absent unless HICAM_ZONE is set.
func Tags() map[string]string {
	tags := identity.Tags(os.Getenv)
	host, _ := os.Hostname()      // without one, the tag is empty, which is no tag
	program, _ := os.Executable() // likewise
	if program != "" {
		program = filepath.Base(program)
	}
	tags["app"] = cmp.Or(tags["app"], program)
	tags["host"] = cmp.Or(tags["host"], host)
	tags["container"] = cmp.Or(tags["container"], host+"-"+strconv.Itoa(os.Getpid()))
	tags["engine"] = cmp.Or(tags["engine"], "go")
	if tags["user"] == "" {
		if u, err := user.Current(); err == nil {
			tags["user"] = u.Username
		}
	}
	return tags
}
