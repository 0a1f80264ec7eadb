package store

import (
	"math/big"
	"time"

	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/wire"
)

// Question asks for one metric's totals.
type Question struct {
	Name  string
	Kind  wire.Kind // counter, gauge or histogram
	Where []ask.Matcher
	// By lists the tags that tell rows apart. With Without set, it lists the only
	// ones that do not, so Without alone gives every series.
	By      []string
	Without bool
	// Lenient takes a tag that the metric never had as empty everywhere, as
	// Prometheus does. Otherwise it is an ask.ErrUnknown.
	Lenient bool
	// From is inclusive and To exclusive. Both are moved outwards to the edges of
	// the windows, hours or days that are stored there.
	From, To time.Time
	// Step, if not zero, splits the range from From on. It is raised to a multiple
	// of the coarsest data in the range.
	Step time.Duration
	// Calendar makes steps of whole days run from midnight to midnight, so one may be
	// an hour longer or shorter. Over data that is kept by the day, they always do.
	Calendar bool
	// Top, if not zero, keeps only that many groups of tags: those with the
	// largest Values over the whole range.
	Top int
}

// Answer has the rows of the largest group first, and a group's in time order.
// A step without data has no row.
type Answer struct {
	Rows     []Row
	From, To time.Time     // as really used
	Step     time.Duration // as really used
	// Total is the Value of all groups together, those left out by Top included.
	Total *big.Int

	steps steps
}

// Row is one group's total, over the range or one step of it.
type Row struct {
	Tags map[string]string // without empty values; shared by the rows of a group
	Time time.Time         // the start of the step, or of the range
	Step int64             // its number, for Answer.StepStart
	// Value is a counter's sum, or the number of readings or observations.
	Value         *big.Int
	Min, Max, Sum float64       // of a gauge's readings
	Buckets       []wire.Bucket // of a histogram: ascending, and not cumulative
	Last          time.Time     // the end of the latest window with data
}

// Metric is an entry of the catalogue.
type Metric struct {
	Name        string
	Kind        wire.Kind
	Tags        []string  // every key that it has had, sorted
	First, Last time.Time // the start of its oldest data, and the end of its newest
}
