package sink

import (
	"os"
	"testing"

	"github.com/hicam/hicam/internal/fixtures"
)

// Package fixtures checks the ids and the place in a file. Only a broker would show the offsets there.
func TestReleasedPositionsKeepTheirOffsets(t *testing.T) {
	versions, err := fixtures.Versions("..")
	must(t, err)
	for _, v := range versions {
		for _, file := range []string{v.Path(fixtures.KafkaPosition), v.Path(fixtures.FilePosition)} {
			data, err := os.ReadFile(file)
			must(t, err)
			p, err := decodePosition(data)
			must(t, err)
			var records int64
			for _, topic := range []string{"hicam.metrics", "hicam.sets", "hicam.distinct"} {
				records += p.cursors[partitionID{topic, 0}].offset + p.cursors[partitionID{topic, 1}].offset
			}
			if !p.kafkaBegun || p.clusterID == "" || records != v.RecordsRead {
				t.Errorf("%s: got %+v, want offsets that add up to %v", file, p, v.RecordsRead)
			}
		}
	}
}
