package fsclient

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hicam/hicam/internal/handle"
	"github.com/hicam/hicam/reporter"
)

// sampleEvery is how many reads or writes there are to one that is timed. Two readings of the clock
// and a histogram cost many times what the counting does.
const sampleEvery = 256

var epoch = time.Now()

func sinceEpoch() time.Duration { return max(time.Since(epoch), 1) }

// stream counts one direction of one file.
type stream struct {
	file *file
	op   call
	// Made at the first use, so that a file that is only opened takes none of the paths.
	made atomic.Pointer[streamCounters]

	due  atomic.Bool   // the next call is to be timed
	turn atomic.Uint32 // the call of this round that sets due
}

// streamCounters are one file's own, so that cores that read different files share no cache line.
type streamCounters struct {
	bytes         *reporter.Counter
	bytesAndCalls *handle.Pair
}

func (s *stream) init(f *file, op call) {
	s.file, s.op = f, op
	if rand.N(sampleEvery) == 0 {
		s.due.Store(true)
	}
}

// sample returns the time since epoch if this call is to be timed, and else 0.
func (s *stream) sample() time.Duration {
	if s.due.Load() {
		return s.claimSample()
	}
	return 0
}

func (s *stream) claimSample() time.Duration {
	if !s.due.Swap(false) {
		return 0
	}
	return sinceEpoch()
}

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
	bytes := m.fileBytes(at.Store, at.Path, s.op)
	c := &streamCounters{bytes, handle.NewPair(bytes, s.series().calls)}
	s.made.Store(c)
	return c
}

// count records one call, for which sample gave start.
func (s *stream) count(start time.Duration, n int, err error) {
	if start != 0 {
		s.series().took(sinceEpoch() - start)
	}
	// Chance cannot fall into step with a program's pattern of reads. A draw costs as much as the
	// counting, so one serves a whole round of calls.
	place := uint32(s.counters().bytesAndCalls.Add(int64(max(n, 0)))-1) % sampleEvery
	if place == 0 {
		s.turn.Store(rand.Uint32N(sampleEvery))
	}
	if place == s.turn.Load() {
		s.due.Store(true)
	}
	if err != nil {
		s.series().failed(err)
	}
}
