package fsclient

import (
	"io"
	"time"

	"github.com/hicam/hicam/fsclient/internal/dirs"
	"github.com/hicam/hicam/reporter"
)

// call is a value of the tag "call". The first two are also the values of "op".
type call int

const (
	callRead call = iota
	callWrite
	callOpen
	callCreate
	callAppend
	callClose
	callStat // the first that Meter.Do takes
	callList
	callDelete
	callRename
	callMkdir
	callOther
)

var callNames = [...]string{"read", "write", "open", "create", "append", "close", "stat", "list", "delete", "rename", "mkdir", dirs.Other}

func (c call) String() string { return callNames[c] }

// schemeCalls holds the series of each call on one scheme.
type schemeCalls [len(callNames)]callSeries

// callSeries is fs.calls, fs.errors and fs.latency_seconds for one call and scheme.
type callSeries struct {
	reporter      *reporter.Reporter
	tags          map[string]string
	calls, errors *reporter.Counter
}

// calls returns the series of a scheme. They are kept for good, and a scheme can come from a file's
// name, hence the limit.
func (m *Meter) calls(scheme string) *schemeCalls {
	known, ok := m.schemes.Load(scheme)
	if !ok {
		if scheme != dirs.Other && m.schemeCount.Load() >= maxSchemes {
			return m.calls(dirs.Other)
		}
		var s schemeCalls
		for c, name := range callNames {
			tags := map[string]string{"call": name, "scheme": scheme}
			s[c] = callSeries{m.reporter, tags, m.reporter.Counter("fs.calls", tags), m.reporter.Counter("fs.errors", tags)}
		}
		if known, ok = m.schemes.LoadOrStore(scheme, &s); !ok {
			m.schemeCount.Add(1)
		}
	}
	return known.(*schemeCalls)
}

// done records a call that began at start and has just returned err.
func (s *callSeries) done(start time.Time, err error) {
	s.took(time.Since(start))
	s.calls.Add(1)
	s.failed(err)
}

func (s *callSeries) took(d time.Duration) { s.reporter.ReportTimer("fs.latency_seconds", s.tags, d) }

// failed counts err, unless it is nil or the end of a file.
func (s *callSeries) failed(err error) {
	if err != nil && err != io.EOF {
		s.errors.Add(1)
	}
}
