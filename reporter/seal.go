package reporter

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/internal/reporting"
	"github.com/hicam/hicam/wire"
)

// These keep a batch inside the limits of package wire, and its body under
// the 1 MiB that proxies commonly allow.
const (
	maxBatchBytes   = 768 << 10 // before compression, by a generous estimate
	maxBatchPoints  = 10_000    // so no more metric names or apps than a reducer takes
	maxPartialBytes = 256 << 10
	maxPointBuckets = wire.MaxBuckets / 2
)

// batch is sealed: its id, time and content are in body, which never changes.
type batch struct {
	body   []byte
	key    string // chooses the home
	points int    // the user's, without own
	own    counts // the Reporter's metrics that it carries
	seq    uint64 // its place in the queue's order
}

// sealer turns periods into batches. One goroutine seals at a time.
type sealer struct {
	common      map[string]string
	commonBytes int
	zstd        *zstd.Encoder
	lastApp     atomic.Value // string
}

func newSealer(common map[string]string) (*sealer, error) {
	enc, err := reporting.NewCompressor()
	s := &sealer{common: common, zstd: enc}
	for key, value := range common {
		s.commonBytes += len(key) + len(value)
	}
	s.lastApp.Store(common["app"])
	return s, err
}

// app returns the app of the latest batch that had one.
func (s *sealer) app() string { return s.lastApp.Load().(string) }

func (s *sealer) seal(periods []period, own counts, now time.Time, emit func(*batch)) {
	for _, p := range periods {
		d := draft{sealer: s, emit: emit, time: p.middle(), tagKeys: map[string]bool{}, setNames: map[string]bool{}}
		// Sorted, similar paths compress well.
		for _, key := range slices.Sorted(maps.Keys(p.series)) {
			d.addSeries(key, p.series[key])
			delete(p.series, key)
		}
		d.finish()
	}
	// The Reporter's own metrics travel alone, so that they arrive even if the
	// user's batches are refused.
	if own != (counts{}) {
		tags := maps.Clone(s.common)
		tags["app"] = s.app()
		b := s.encode(&wire.Batch{Time: now, Tags: tags, Counters: own.counters()}, s.app())
		b.own = own
		emit(b)
	}
}

func (s *sealer) encode(w *wire.Batch, app string) *batch {
	w.ID = rand.Text()
	body := s.zstd.EncodeAll(w.AppendProto(nil), nil)
	return &batch{body: bytes.Clone(body), key: cmp.Or(app, w.ID)} // without the spare capacity
}

// draft gathers the points of one batch after another.
type draft struct {
	sealer *sealer
	emit   func(*batch)
	time   time.Time

	wire              wire.Batch
	bytes, points     int
	app               string // the app tag that all points so far share
	tagKeys, setNames map[string]bool
}

func (d *draft) addSeries(key string, s *series) {
	name, tags := parseKey(key)
	size := 2*len(key) + 32
	switch s.kind {
	case counterKind:
		for _, n := range s.sum.parts() {
			d.reserve(size, tags)
			d.wire.Counters = append(d.wire.Counters, wire.Counter{Name: name, Tags: tags, Value: n})
		}
	case gaugeKind:
		d.reserve(size, tags)
		d.wire.Gauges = append(d.wire.Gauges, wire.Gauge{Name: name, Tags: tags, Value: s.reading})
	case histogramKind:
		for _, layer := range bucketLayers(s.buckets) {
			for buckets := range slices.Chunk(layer, maxPointBuckets) {
				d.reserve(size+32*len(buckets), tags)
				d.wire.Histograms = append(d.wire.Histograms, wire.Histogram{Name: name, Tags: tags, Buckets: buckets})
			}
		}
	case setKind:
		// Sets sort last, and start a batch of their own: a reducer whose
		// configuration pins another id type refuses the whole batch.
		if len(d.wire.Sets) == 0 {
			d.finish()
		}
		for partial := range s.members.Split(maxPartialBytes) {
			// The tags of the batch count for each of its sets; their own are within maxBatchBytes.
			if len(d.setNames) == wire.MaxSetNames || (d.points+1)*d.sealer.commonBytes > wire.MaxSetTagBytes-maxBatchBytes {
				d.finish()
			}
			d.reserve(size+len(partial), tags)
			d.setNames[name] = true
			d.wire.Sets = append(d.wire.Sets, wire.Set{Name: name, Tags: tags, IDs: s.members.Type().String(), Partial: partial})
		}
	}
}

// bucketLayers lists the buckets in order. Counts past int64 go to further
// layers, so that no layer has a bucket twice.
func bucketLayers(buckets map[bounds]total) [][]wire.Bucket {
	var layers [][]wire.Bucket
	ascending := func(a, b bounds) int { return cmp.Or(cmp.Compare(a.le, b.le), cmp.Compare(a.gt, b.gt)) }
	for _, b := range slices.SortedFunc(maps.Keys(buckets), ascending) {
		for i, n := range buckets[b].parts() {
			if i == len(layers) {
				layers = append(layers, nil)
			}
			layers[i] = append(layers[i], wire.Bucket{GT: &b.gt, LE: b.le, Count: n})
		}
	}
	return layers
}

// reserve makes room for one point, in a new batch if need be.
func (d *draft) reserve(size int, tags map[string]string) {
	if d.bytes+size > maxBatchBytes || d.points == maxBatchPoints || len(d.tagKeys)+len(tags)+len(d.sealer.common) > wire.MaxTagKeys {
		d.finish()
	}
	for key := range tags {
		d.tagKeys[key] = true
	}
	if d.points == 0 {
		d.app = tags["app"]
	} else if d.app != tags["app"] {
		d.app = ""
	}
	d.bytes += size
	d.points++
}

func (d *draft) finish() {
	if d.points == 0 {
		return
	}
	// A program may give its app to the Tally scope and not to the Reporter.
	app := cmp.Or(d.sealer.common["app"], d.app)
	if app != "" {
		d.sealer.lastApp.Store(app)
	}
	d.wire.Time, d.wire.Tags = d.time, d.sealer.common
	b := d.sealer.encode(&d.wire, app)
	b.points = d.points
	d.emit(b)
	d.wire, d.bytes, d.points = wire.Batch{}, 0, 0
	clear(d.tagKeys)
	clear(d.setNames)
}
