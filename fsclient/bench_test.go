package fsclient

import (
	"io"
	"io/fs"
	"slices"
	"testing"
	"time"
)

// BenchmarkCall meters a file that does nothing, so the whole time is the meter's.
func BenchmarkCall(b *testing.B) {
	m, _ := newRig(b)
	f, p := m.Writer(brokenFile{}, "/d/f").(io.ReadWriter), make([]byte, 3)
	b.Run("read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = f.Read(p)
		}
	})
	b.Run("write", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = f.Write(p)
		}
	})
	b.Run("open, read once and close", func(b *testing.B) {
		b.ReportAllocs()
		fsys := m.FS(tree, "hdfs://nn1/wh")
		for b.Loop() {
			_, _ = fs.ReadFile(onlyOpen{fsys}, "trips/day=1/part-0")
		}
	})
}

// BenchmarkCachedReads reads one file from the page cache, 64 KiB at a time, with and without the
// meter. Passes come in pairs of alternating order, so that noise falls on both alike. The overhead
// is that of the sums. The median of the pairs is steadier on a busy machine, but lacks the few reads
// that are timed.
func BenchmarkCachedReads(b *testing.B) {
	const each, size = 64 << 10, 1 << 20
	m, got := newRig(b)
	plain, p := tempFile(b, make([]byte, size)), make([]byte, each)
	files := [2]io.ReadSeeker{plain, m.Reader(plain, "/d/f").(io.ReadSeeker)}
	var ratios []float64
	var total [2]float64
	for b.Loop() {
		var took [2]float64
		for turn := range 2 {
			i := (turn + len(ratios)) % 2
			_, err := files[i].Seek(0, io.SeekStart)
			start := time.Now()
			for err == nil {
				_, err = files[i].Read(p)
			}
			took[i] = float64(time.Since(start))
			total[i] += took[i]
		}
		ratios = append(ratios, took[1]/took[0])
	}
	if n := got.sum("fs.bytes"); n != int64(len(ratios))*size {
		b.Fatalf("%d bytes were counted in %d passes", n, len(ratios))
	}
	slices.Sort(ratios)
	b.ReportMetric(100*(ratios[len(ratios)/2]-1), "%median")
	b.ReportMetric(100*(total[1]/total[0]-1), "%overhead")
	b.ReportMetric(total[0]/float64(len(ratios)*size/each), "ns/plain-read")
}
