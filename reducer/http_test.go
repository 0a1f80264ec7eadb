package reducer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

const aBatch = `{"id":"1","counters":[{"name":"n","value":1}]}`

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func zstded(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }

func TestAnIDStandsForItsBodyHoweverThatIsCompressed(t *testing.T) {
	r, out := stepped(t, "")
	if a := post(r, zstded([]byte(aBatch)), "Content-Encoding", "zstd").expect(t, 200, ""); a.Reply != (wire.Reply{Accepted: 1}) {
		t.Fatal(a)
	}
	r = must(open(r.opts))
	for _, a := range []answer{post(r, aBatch, wire.HomeHeader, r.ID()), post(r, gzipped([]byte(aBatch)), "Content-Encoding", "GZIP")} {
		if a.expect(t, 200, "").Reply != (wire.Reply{Accepted: 1, Duplicate: true}) {
			t.Fatal(a)
		}
	}
	post(r, strings.Replace(aBatch, ":1}", ":2}", 1)).expect(t, 409, `id "1" came before with another body`)
	for range 2 {
		post(r, `{"counters":[{"name":"n","value":10}]}`).expect(t, 200, "")
	}
	if must(0, flush(r)); sum(out) != 21 {
		t.Fatal(out.lines)
	}
}

func TestNothingOfARefusedBodyCounts(t *testing.T) {
	r, out := stepped(t, "")
	padded := func(n int) []byte { return append([]byte(aBatch), bytes.Repeat([]byte(" "), n-len(aBatch))...) }
	unannounced := func(body io.Reader) answer {
		return serve(r, httptest.NewRequest(http.MethodPost, wire.BatchesPath, body))
	}
	post(r, `{"id":"1","counters":[{"name":"n","value":1},{"name":"n","value":1.5}]}`).expect(t, 400, "counters[1].value")
	post(r, `{"id":"1","counters":[{"name":"n","value":1}],"sets":[{"name":"s","members":[""]}]}`).expect(t, 400, "sets[0].members[0]")
	post(r, aBatch, "Content-Type", "Application/X-Protobuf; a=b").expect(t, 400, "protobuf")
	post(r, aBatch, "Content-Encoding", "br").expect(t, 415, `"br" is not supported`)
	post(r, aBatch, "Content-Encoding", "gzip").expect(t, 400, "not valid gzip")
	post(r, gzipped([]byte(aBatch))).expect(t, 400, "say so in Content-Encoding")
	dense, partial := bitmapagg.New(bitmapagg.Integer), new(bytes.Buffer)
	for id := range uint64(1 << 16) {
		must(0, dense.AddIntegers(id))
	}
	must(dense.WriteTo(partial))
	send(r, wire.Batch{Sets: slices.Repeat([]wire.Set{{Name: "s", Partial: partial.Bytes()}}, wire.MaxMembers>>16+1)}).expect(t, 413, "sets[512]: ")
	post(r, "", "Content-Encoding", "gzip").expect(t, 400, "not valid gzip")
	post(r, zstded(padded(999))[:30], "Content-Encoding", "zstd").expect(t, 400, "not valid zstd")
	post(r, aBatch, wire.HomeHeader, "another").expect(t, 503, `its home "another"`)
	post(r, padded(wire.MaxBodyBytes+1)).expect(t, 413, "16 MiB as sent")
	unannounced(io.MultiReader(bytes.NewReader(padded(wire.MaxBodyBytes+1)))).expect(t, 413, "16 MiB as sent")
	unannounced(io.MultiReader(strings.NewReader(aBatch), iotest.ErrReader(io.ErrUnexpectedEOF))).expect(t, 503, "did not arrive whole")
	gibibyte := bytes.Repeat(gzipped(make([]byte, 1<<20)), 1024)
	post(r, gibibyte, "Content-Encoding", "gzip").expect(t, 413, "64 MiB decoded")
	post(r, zstded(padded(wire.MaxDecodedBytes+1)), "Content-Encoding", "zstd").expect(t, 413, "64 MiB decoded")
	if must(0, flush(r)); len(out.lines) > 0 || r.intake.used.Load() != 0 {
		t.Fatal(out.lines, r.intake.used.Load())
	}
	if a := post(r, zstded(padded(wire.MaxDecodedBytes)), "Content-Encoding", "zstd").expect(t, 200, ""); a.Duplicate {
		t.Fatal("a refused body used up its id")
	}
}

func TestATimeFarAheadBecomesTheArrivalTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := stepped(t, "")
		now := time.Now()
		for _, ahead := range []time.Duration{time.Hour, time.Hour + time.Millisecond} {
			a := send(r, wire.Batch{Time: now.Add(ahead), Counters: []wire.Counter{{Name: "n"}}}).expect(t, 200, "")
			if (a.Warning != "") != (ahead > time.Hour) {
				t.Errorf("%v ahead: %+v", ahead, a)
			}
		}
		time.Sleep(time.Hour) // a replay must not read the clock again
		must(0, flush(must(open(r.opts))))
		if e := out.events(); e[0].WindowStart != now.Add(time.Hour).UnixMilli() || e[1].WindowStart != now.UnixMilli() {
			t.Fatal(out.lines)
		}
	})
}

// stalled is a body that stops arriving after some bytes.
type stalled struct {
	left    int
	release <-chan struct{}
}

func (s *stalled) Read(p []byte) (int, error) {
	if n := min(len(p), s.left); n > 0 {
		s.left -= n
		return n, nil
	}
	<-s.release
	return 0, errors.New("connection reset")
}

func TestStalledSendersHoldBoundedMemoryAndShutNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := stepped(t, "")
		release := make(chan struct{})
		var senders sync.WaitGroup
		stall := func(senderCount, announced, sent int) {
			for range senderCount {
				req := httptest.NewRequest(http.MethodPost, wire.BatchesPath, &stalled{sent, release})
				req.ContentLength = int64(announced)
				senders.Go(func() { serve(r, req) })
				synctest.Wait()
			}
			if held := r.intake.used.Load(); held > intakeBytes {
				t.Errorf("%d bytes are held", held)
			}
			post(r, aBatch).expect(t, 200, "")
		}
		stall(2000, largeBytes-1, 1)
		stall(40, wire.MaxBodyBytes, wire.MaxBodyBytes-1)
		post(r, make([]byte, wire.MaxBodyBytes)).expect(t, 429, "too many bytes")
		close(release)
		if senders.Wait(); r.intake.used.Load() != 0 {
			t.Fatalf("%d bytes were never given back", r.intake.used.Load())
		}
	})
}
