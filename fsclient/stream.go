package fsclient

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/reporter"
)

// sampleEvery is how many reads or writes there are to one that is timed. Two readings of the clock
// and a histogram cost many times what the counting does.
const sampleEvery = 256

var epoch = time.Now()

func sinceEpoch() time.Duration { return max(time.Since(epoch), 1) }

// sample returns the time since epoch if this call is to be timed, and else 0. Chance needs no shared
// state, and cannot fall into step with a program's pattern of reads.
func sample() time.Duration {
	if rand.Uint64()%sampleEvery != 0 {
		return 0
	}
	return sinceEpoch()
}

// stream counts one direction of one file.
type stream struct {
	file *file
	op   call
	// Made at the first use, so that a file that is only opened takes none of the paths.
	made atomic.Pointer[streamCounters]
}

// streamCounters are one file's own, so that cores that read different files share no cache line.
type streamCounters struct{ bytes, calls *reporter.Counter }

func (s *stream) series() *callSeries { return &s.file.calls[s.op] }

func (s *stream) counters() *streamCounters {
	if c := s.made.Load(); c != nil {
		return c
	}
	return s.makeCounters()
}

// makeCounters may run twice at once, which is harmless: handles on one series add up.
func (s *stream) makeCounters() *streamCounters {
	m, at := s.file.meter, s.file.location
	c := &streamCounters{m.fileBytes(at.Store, at.Path, s.op), m.reporter.Counter("fs.calls", s.series().tags)}
	s.made.Store(c)
	return c
}

// count records one call, for which sample gave start.
func (s *stream) count(start time.Duration, n int, err error) {
	if start != 0 {
		s.series().took(sinceEpoch() - start)
	}
	c := s.counters()
	c.calls.Add(1)
	if n > 0 {
		c.bytes.Add(int64(n))
	}
	if err != nil {
		s.series().failed(err)
	}
}
