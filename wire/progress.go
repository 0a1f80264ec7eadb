package wire

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ProgressVersion is the version of the progress record's format.
const ProgressVersion = 1

// ImportSender stands in place of a reducer's id in the records that list imported sets.
const ImportSender = "(import)"

// Progress is a reducer's statement of what it has delivered. A reader that has
// all the event ids that it lists knows that it lacks nothing. Each record
// replaces the earlier ones of its run. Times are Unix milliseconds, by the
// reducer's clock.
type Progress struct {
	Version int    `json:"v"`
	Reducer string `json:"reducer"`
	// Run is new at each start of the reducer.
	Run  string `json:"run"`
	Time int64  `json:"time"`
	// Delivered lists the run's events, by the last part of their topic's name.
	Delivered map[string]Delivered `json:"delivered"`
	// Losses are acknowledged batches that will never become events.
	Losses []Loss `json:"losses,omitempty"`
	// Status is nil in the record of an earlier run, which a later one has written,
	// and in that of an import.
	Status *Status `json:"status,omitempty"`
	// SteppedBack says that the run has found an earlier one alive under its reducer's
	// id. It has no Status from then on, since that one speaks for the reducer.
	SteppedBack bool `json:"stepped_back,omitempty"`
}

// Delivered describes the events "<Run>-0", "<Run>-1" and so on.
type Delivered struct {
	Run string `json:"run"`
	// Spans ascend. Each begins where the one before it ends, and the first at 0.
	Spans []Span `json:"spans"`
}

// Count returns the number of events.
func (d Delivered) Count() uint64 {
	if len(d.Spans) == 0 {
		return 0
	}
	return d.Spans[len(d.Spans)-1].End
}

// Span says that the events numbered below End have windows between From and To.
type Span struct {
	End  uint64 `json:"end"`
	From int64  `json:"from"`
	To   int64  `json:"to"`
}

// Loss says that the windows between From and To may lack data. From is 0 if it
// is not known.
type Loss struct {
	From   int64  `json:"from"`
	To     int64  `json:"to"`
	Detail string `json:"detail"`
}

// Status is what a running reducer still owes.
type Status struct {
	// Through is a time before which every batch that the reducer has counted is
	// among the delivered events of this run and earlier ones. It is 0 if unknown.
	Through int64 `json:"through"`
	// OldestWindow is the earliest time of the batches that are held or not yet
	// delivered, or 0 if there are none.
	OldestWindow int64 `json:"oldest_window,omitempty"`
	// HeldFor lists the homes for which it holds batches. It acknowledged none of
	// them before HeldSince.
	HeldFor   []string `json:"held_for,omitempty"`
	HeldSince int64    `json:"held_since,omitempty"`
	// HandedOver is when it may last have given a held batch to its home. That batch
	// is delivered once the home's Through has passed this time.
	HandedOver int64 `json:"handed_over,omitempty"`
	// Stopped says that it has shut down, and owes nothing.
	Stopped bool `json:"stopped,omitempty"`

	// Started is when the run began, and Journal the position up to which it has flushed
	// its journal. Reducers read these to tell that a data directory is a copy.
	Started int64 `json:"started,omitempty"`
	Journal int64 `json:"journal,omitempty"`

	FlushIntervalMS int64 `json:"flush_interval_ms"`
	HoldLimitMS     int64 `json:"hold_limit_ms"`
}

// Key returns the record's key in Kafka, where compaction keeps the last of each run.
func (p *Progress) Key() []byte { return []byte("reducer/" + p.Reducer + "/" + p.Run) }

// ParseProgress reads and checks a progress record.
func ParseProgress(data []byte) (p Progress, err error) {
	if err := json.Unmarshal(data, &p); err != nil {
		return p, fmt.Errorf("not a progress record: %w", err)
	}
	if p.Version != ProgressVersion {
		return p, fmt.Errorf("a progress record has version %d, and this release reads version %d", p.Version, ProgressVersion)
	}
	if p.Reducer == "" || p.Run == "" {
		return p, errors.New("a progress record lacks its reducer or run")
	}
	for _, d := range p.Delivered {
		var end uint64
		for _, span := range d.Spans {
			if span.End <= end {
				return p, fmt.Errorf("the spans in a progress record of reducer %.64q do not ascend", p.Reducer)
			}
			end = span.End
		}
	}
	return p, nil
}
