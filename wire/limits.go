package wire

// A reducer refuses a batch past any of these limits. Every string must also
// be valid UTF-8, and names, tag keys and set members must not be empty.
const (
	MaxBodyBytes    = 16 << 20 // a request's body, as sent
	MaxDecodedBytes = 64 << 20 // the body after gzip or zstd is undone

	MaxIDBytes       = 256      // a batch's id
	MaxNameBytes     = 256      // a metric's name, or a tag's key
	MaxTagValueBytes = 4 << 10  // a tag's value
	MaxTags          = 64       // tags of one point, with those it takes from the batch
	MaxTagBytes      = 64 << 10 // the keys and values of those tags together
	MaxPoints        = 1 << 20  // counters, gauges, histograms and sets in a batch
	MaxMembers       = 32 << 20 // in all the sets of a batch, those in partials included
	MaxBuckets       = 2048     // buckets of one histogram

	// The string table and the batch's tags let a few bytes stand for many, so
	// these two bound the work that one body can ask for.

	MaxEntries       = 8 << 20 // points, tags, buckets, members and distinct strings in a batch, together
	MaxExpandedBytes = 1 << 30 // the names and tags of all points, written out in full
)

// Each name, key and app costs far more than a point does, in the reducer or in the
// stores, so a batch may bring only so many different ones. These limits are for new
// batches: one that a reducer has acknowledged counts whatever they are.
const (
	MaxMetricNames = 10_000   // of counters, gauges and histograms together
	MaxSetNames    = 1_000    // of sets
	MaxTagKeys     = 10_000   // on the batch and its points
	MaxApps        = 10_000   // values of the app tag on its points
	MaxSetTagBytes = 64 << 20 // the keys and values of all sets' tags, with the batch's counted for each
)

// MaxEventBytes bounds an encoded event, so that it fits Kafka's default limit
// on a record.
const MaxEventBytes = 900 << 10
