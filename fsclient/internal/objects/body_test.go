package objects

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
)

const uploads = "https://storage.googleapis.com/upload/storage/v1/b/lake/o"

// feed passes text in random pieces, and fails if more is ever counted than has passed.
func feed(t *testing.T, random *rand.Rand, body Body, text string) (total int) {
	t.Helper()
	largest := 1 << random.IntN(15)
	for at := 0; at < len(text); {
		end := min(len(text), at+1+random.IntN(largest))
		if total, at = total+body([]byte(text[at:end])), end; total > at {
			t.Fatalf("counted %d of the first %d bytes", total, at)
		}
	}
	return total
}

// confusing returns data made of pieces of framing.
func confusing(random *rand.Rand) string {
	pieces := []string{"\r", "\n", "\r\n", "\r\n\r\n", "-", "\r\n--", "\r\n--edg_", "\r\n--ed", "0\r\n", "ff;", strings.Repeat("x", 3000)}
	var data strings.Builder
	for range random.IntN(12) {
		data.WriteString(pieces[random.IntN(len(pieces))])
	}
	return data.String()
}

func TestAWSChunkedCountsOnlyData(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 2000 {
		header, signature := "Content-Encoding:gzip,aws-chunked", ""
		if i%2 == 0 {
			header, signature = "X-Amz-Content-Sha256:STREAMING-AWS4-HMAC-SHA256-PAYLOAD", ";chunk-signature="+strings.Repeat("a", 64)
		}
		text, want := "", 0
		for range random.IntN(4) {
			data := confusing(random) + "."
			text, want = text+fmt.Sprintf("%x%s\r\n%s\r\n", len(data), signature, data), want+len(data)
		}
		text += "0" + signature + "\r\nx-amz-checksum-crc32:AAAAAA==\r\n\r\n"
		req := parseRequest(t, "PUT https://lake.s3.amazonaws.com/a "+header)
		if got := feed(t, random, new(Stores).Classify(req).Sent(req.Header), text); got != want {
			t.Fatalf("counted %d, want %d of %q", got, want, text)
		}
	}
}

func TestMultipartCountsOnlyTheObjectAndFindsItsName(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 2000 {
		frame := "--edge\r\nContent-Type: application/json\r\n\r\n" + `{"metadata":{"name":"no"},"name":"a\/\u00e9"}` +
			"\r\n--edge\r\n" + []string{"", "Content-Type: text/plain\r\n"}[i/2%2] + "\r\n%s\r\n--edge--\r\n"
		if i%2 == 0 {
			frame = strings.ReplaceAll(frame, "\r", "")
		}
		data := confusing(random)
		req := parseRequest(t, "POST "+uploads+`?uploadType=multipart Content-Type:multipart/related;boundary="edge"`)
		op := new(Stores).Classify(req)
		if got := feed(t, random, op.Sent(req.Header), fmt.Sprintf(frame, data)); got != len(data) || op.Key() != "a/é" {
			t.Fatalf("counted %d for %q, want %d of %q", got, op.Key(), len(data), fmt.Sprintf(frame, data))
		}
	}
}

func TestBrokenFramingCountsNothingAndKeepsLittle(t *testing.T) {
	random, junk := rand.New(rand.NewPCG(3, 3)), strings.Repeat("junk", maxMetadata/2)
	framed, related := new(chunks), &parts{boundary: "edge"}
	if got := feed(t, random, framed.payload, junk+"\r\n5\r\nhello"); got != 0 || cap(framed.line) > 2*maxSizeLine {
		t.Errorf("aws-chunked: counted %d and kept %d", got, cap(framed.line))
	}
	if got := related.payload([]byte(junk)); got != 0 || len(related.head) > maxMetadata*5/4 {
		t.Errorf("multipart: counted %d and kept %d", got, len(related.head))
	}
}

func TestSessionsAreRememberedWhileInUseAndBounded(t *testing.T) {
	var s Stores
	begin := func(id, key string) {
		req := parseRequest(t, "POST "+uploads+"?uploadType=resumable")
		op := s.Classify(req)
		op.Sent(req.Header)(fmt.Appendf(nil, "{\"name\": %q}\n", key))
		s.Answered(op, &http.Response{Header: http.Header{"Location": {uploads + "?uploadType=resumable&upload_id=" + id}}})
	}
	chunk := func(id string) string {
		return s.Classify(parseRequest(t, "PUT "+uploads+"?uploadType=resumable&upload_id="+id)).Key()
	}
	begin("slow", "a/slow")
	begin("abandoned", "a/abandoned")
	for i := range 4 * maxSessions {
		if begin(fmt.Sprint(i), "b/quick"); i%maxSessions == 0 && chunk("slow") != "a/slow" {
			t.Fatalf("forgot an upload in use after %d others", i)
		}
	}
	if kept := len(s.sessions.recent) + len(s.sessions.older); kept > 2*maxSessions || chunk("abandoned") != "" {
		t.Errorf("kept %d uploads; the abandoned one is %q", kept, chunk("abandoned"))
	}
}
