package sets

import (
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/query/internal/ask"
)

// Selection is the union of a set's matching series over a range.
type Selection struct {
	Name  string
	Where []ask.Matcher
	// From is inclusive and To exclusive. A range that starts within the last hour,
	// and not at midnight, is moved outwards to whole windows; any other, to whole
	// days in the configured time zone.
	From, To time.Time
	// IDs picks one id type, for a name that has had several. If it is zero, such a
	// name is an error that lists them.
	IDs bitmapagg.IDType
	// Lenient takes a tag that the set never had as empty everywhere, as Prometheus
	// does. Otherwise it is an ask.ErrUnknown.
	Lenient bool
}

// Period is a stretch of the calendar.
type Period string

// The periods that have ready counts. A week starts on Monday.
const (
	Day     Period = "day"
	Week    Period = "week"
	Month   Period = "month"
	Quarter Period = "quarter"
)

// Question asks for distinct counts.
type Question struct {
	Selection
	// By lists the tags that tell rows apart. With Without set, it lists the only
	// ones that do not.
	By      []string
	Without bool
	// Each, if set, gives a row for every such period that the range touches, each
	// counted whole.
	Each Period
	Top  int
	// Progress, if set, is told what fraction of a long count is done.
	Progress func(fraction float64)
}

// Coverage says what an answer is about.
type Coverage struct {
	IDs             bitmapagg.IDType
	From, To        time.Time // as really used
	DaysWithoutData []string  // as 2026-12-25, up to today
	// CountedAt is when the members were taken that the answer counts.
	CountedAt time.Time
	// Warnings are sentences to show with the answer.
	Warnings []string
}

// Answer has the largest group first, and a group's periods in time order.
type Answer struct {
	Coverage
	Rows []Row
}

// Row is one group's count.
type Row struct {
	Tags  map[string]string // without empty values
	Time  time.Time         // the start of the period, or of the range
	Count uint64
}

// Membership answers whether one member was seen.
type Membership struct {
	Coverage
	Contains bool
	// LastSeen is the start of the latest day with the member or, within the last
	// hour, of the latest window.
	LastSeen time.Time
}

// Overlap answers how many of one cohort are in another.
type Overlap struct {
	First, Second                 Coverage
	FirstCount, SecondCount, Both uint64
}

// Metric is an entry of the catalogue.
type Metric struct {
	Name        string
	IDs         bitmapagg.IDType
	Tags        []string  // every key that it has had, sorted
	First, Last time.Time // the start of its oldest day, and the end of its newest
}
