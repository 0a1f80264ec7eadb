package reducer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hicam/hicam/wire"
)

// BenchmarkPoints is for profiling the work per point alone. The figures that
// count come from loadtest, which adds HTTP, the disk, Kafka and a peer.
func BenchmarkPoints(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var asProto, asJSON [][]byte
	for i := range 300 {
		in := wire.Batch{Tags: map[string]string{"app": fmt.Sprint("app_", i%100), "container": fmt.Sprint(i), "host": "h", "user": "u", "engine": "e", "zone": "z"}}
		for _, n := range rng.Perm(1000) {
			in.Counters = append(in.Counters, wire.Counter{
				Name: []string{"fs.bytes", "fs.ops"}[n%2], Value: rng.Int64N(1 << (8 + rng.IntN(24))),
				Tags: map[string]string{"op": []string{"read", "write"}[n/2%2], "path": fmt.Sprintf("hdfs://nn1/warehouse/rides/trips_%06d/day=2026-12-%02d", n/40, n/4%10)},
			})
		}
		asProto, asJSON = append(asProto, in.AppendProto(nil)), append(asJSON, must(json.Marshal(in)))
	}
	const oneRule = `rules: [{match: "*"}]`
	for _, c := range []struct {
		name, config string
		bodies       [][]byte
	}{
		{"protobuf", oneRule, asProto},
		{"defaults", "", asProto},
		{"zones", `zones: {paths: {"hdfs://nn1": z, "hdfs://nn1/warehouse/rides/trips_000003": y, "gs://": x}}`, asProto},
		{"json", oneRule, asJSON},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, _ := stepped(b, c.config)
			in := batch{envelope: envelope{proto: c.name != "json"}}
			for i := 0; b.Loop(); i++ {
				must(0, in.decode(c.bodies[i%len(c.bodies)], nil))
				r.count(&in, 1)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1000, "ns/point")
		})
	}
}
