package reporter

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hicam/hicam/wire"
)

// mishap is something that happened to data other than its plain delivery.
type mishap int

const (
	droppedFull mishap = iota
	droppedRefused
	droppedExpired
	droppedLate
	droppedInvalid
	mergedWindows
	repaired
	upperCaseUUID
	mishapCount
)

const droppedMetric = "hicam.reporter.dropped"

var mishaps = [mishapCount]struct {
	metric, reason, text string
	loss                 bool // an error for Sync and Close
}{
	droppedFull:    {droppedMetric, "full", "values dropped because the queue and the pending series were at their limits", true},
	droppedRefused: {droppedMetric, "refused", "points dropped because a reducer refused their batch", true},
	droppedExpired: {droppedMetric, "expired", "points given up after an hour of retries, which may or may not have been counted", true},
	droppedLate:    {droppedMetric, "closed", "values dropped because they were recorded after Close", true},
	droppedInvalid: {droppedMetric, "invalid", "values dropped as invalid (NaN, infinite, or not an id of their set's type)", false},
	mergedWindows:  {"hicam.reporter.merged_windows", "", "windows merged with others to save memory while the queue was full", false},
	repaired:       {"hicam.reporter.repaired", "", "names or tags rewritten because a reducer would refuse them", false},
	upperCaseUUID:  {"hicam.reporter.upper_case_uuids", "", "UUIDs in upper case added to a Hash64 set, where their lower case is another member; use bitmapagg.UUID", false},
}

type counts [mishapCount]int64

func (c counts) counters() []wire.Counter {
	var list []wire.Counter
	for m, n := range c {
		if n != 0 {
			list = append(list, wire.Counter{Name: mishaps[m].metric, Tags: map[string]string{"reason": mishaps[m].reason}, Value: n})
		}
	}
	return list
}

// account is the ledger's state at one moment.
type account struct {
	total  counts
	causes [mishapCount]error // the latest of each, where there is one
}

func (a account) lossesSince(before counts) error {
	var errs []error
	for m, n := range a.total {
		if n -= before[m]; n > 0 && mishaps[m].loss {
			err := fmt.Errorf("reporter: %d %s", n, mishaps[m].text)
			if a.causes[m] != nil {
				err = fmt.Errorf("%w: %v", err, a.causes[m])
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// ledger counts mishaps for the metrics, the log, and the errors of Sync and Close.
type ledger struct {
	log *slog.Logger

	mu sync.Mutex
	account
	reported, logged, synced counts // total, as of the last time each was done
	loggedAt                 [mishapCount]time.Time
}

// logEvery bounds how often the same kind of trouble is logged.
const logEvery = time.Minute

func (l *ledger) note(m mishap, n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total[m] += n
}

// noteLost counts a batch's points, and owes again the metrics that it carried.
func (l *ledger) noteLost(m mishap, b *batch, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total[m] += int64(b.points)
	l.causes[m] = cause
	for i, n := range b.own {
		l.reported[i] -= n
	}
}

func (l *ledger) takeUnreported() (news counts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for m, n := range l.total {
		news[m] = n - l.reported[m]
	}
	l.reported = l.total
	return news
}

func (l *ledger) lastSync() counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced
}

func (l *ledger) sync() account {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.synced = l.total
	return l.account
}

// logNews logs each mishap that has recurred and was not logged within quiet.
func (l *ledger) logNews(quiet time.Duration) {
	var news counts
	l.mu.Lock()
	causes := l.causes
	for m, n := range l.total {
		if n > l.logged[m] && time.Since(l.loggedAt[m]) >= quiet {
			news[m], l.logged[m], l.loggedAt[m] = n-l.logged[m], n, time.Now()
		}
	}
	l.mu.Unlock()
	for m, n := range news {
		if n == 0 {
			continue
		}
		args := []any{"count", n}
		if causes[m] != nil {
			args = append(args, "error", causes[m])
		}
		l.log.Warn("hicam reporter: "+mishaps[m].text, args...)
	}
}
