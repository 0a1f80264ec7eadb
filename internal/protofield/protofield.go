// Package protofield holds the field numbers of wire/batch.proto, for the
// encoder and the decoder to share.
package protofield

// Fields of Batch.
const (
	BatchVersion    = 1
	BatchID         = 2
	BatchTime       = 3
	BatchStrings    = 4
	BatchTags       = 5
	BatchCounters   = 6
	BatchGauges     = 7
	BatchHistograms = 8
	BatchSets       = 9
)

// Fields of Counters, Gauge, Histogram and Set.
const (
	PointName         = 1
	PointTags         = 2
	CountersKeys      = 2
	CountersTagValues = 3
	CountersValues    = 4
	GaugeValue        = 3
	HistogramBuckets  = 3
	SetIDs            = 3
	SetMembers        = 4
	SetPartial        = 5
)

// Fields of Bucket.
const (
	BucketLE    = 1
	BucketCount = 2
	BucketGT    = 3
)
