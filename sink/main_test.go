package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

func line(n int) string {
	return fmt.Sprintf(`{"v":1,"id":"run-%d","kind":"counter","name":"fs.bytes","window_start":1798192800000,"window_ms":60000,`+
		`"tags":{"app":"application_1735_0001","engine":"spark","op":"read","path":"hdfs://nn1/warehouse/trips/day=2026-12-25","user":"etl","zone":"dca1"},"value":%[1]d}`, n)
}

// lines and records hold the events from first up to, and without, end.
func lines(first, end int) string {
	var b strings.Builder
	for n := first; n < end; n++ {
		b.WriteString(line(n) + "\n")
	}
	return b.String()
}

func records(first, end int) []Record {
	var rs []Record
	for n := first; n < end; n++ {
		rs = append(rs, Record{Metrics, fmt.Appendf(nil, "run-%d", n), []byte(line(n))})
	}
	return rs
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendText(t testing.TB, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, errors.Join(err, f.Close()))
}

func wantFile(t testing.TB, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Fatalf("the file holds\n%q\nwant\n%q", got, want)
	}
}

func openReader(t testing.TB, cfg ReaderConfig) *Reader {
	t.Helper()
	cfg.Logger = quiet
	r, err := OpenReader(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

// wantRead reads until it has as much text as want or, if toEnd, to the end.
func wantRead(t testing.TB, r *Reader, want string, toEnd bool) (problems []error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got strings.Builder
	for toEnd || got.Len() < len(want) {
		b, err := r.Read(ctx)
		if err == io.EOF {
			break
		}
		must(t, err)
		for _, e := range b.Events {
			got.WriteString(string(e.JSON) + "\n")
		}
		problems = append(problems, b.Problems...)
	}
	if got.String() != want {
		t.Fatalf("read %d bytes, want %d:\n%.2000s\nwant\n%.2000s", got.Len(), len(want), got.String(), want)
	}
	return problems
}
