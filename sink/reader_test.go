package sink

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	appendText(t, path, "\xef\xbb\xbf"+line(0)+"\r\n\r\n"+lines(0, 2)+"  \n"+line(2))
	if problems := wantRead(t, openReader(t, ReaderConfig{File: path}), lines(0, 3), true); problems != nil {
		t.Error(problems)
	}
}

func TestReadFileGoesOnAfterBadLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	appendText(t, path, "note\n"+lines(0, 1)+strings.Repeat("x", 2*maxLineBytes+7)+"\n"+`{"v":2}`+"\n"+lines(1, 2)+line(2)[:30])
	r := openReader(t, ReaderConfig{File: path})
	problems := wantRead(t, r, lines(0, 2), true)
	want := []string{"byte 0: skipped: not an event", "longer than", "version 2", "unfinished"}
	if len(problems) != len(want) {
		t.Fatal(problems)
	}
	for i, p := range problems {
		if !errors.Is(p, ErrBadRecord) || !strings.Contains(p.Error(), want[i]) {
			t.Errorf("problem %d is %q, want %q", i, p, want[i])
		}
	}
	appendText(t, path, line(2)[30:]+"\n")
	wantRead(t, openReader(t, ReaderConfig{File: path, Position: r.Position()}), lines(2, 3), true)
}

func TestReadFileResumesAfterEveryBatch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	appendText(t, path, lines(0, 12000)+lines(9000, 20000))
	var position []byte
	events, repeats, batches := 0, 0, 0
	for ; ; batches++ {
		r := openReader(t, ReaderConfig{File: path, Position: position})
		b, err := r.Read(t.Context())
		if err == io.EOF {
			break
		}
		must(t, errors.Join(append(b.Problems, err)...))
		for _, e := range b.Events {
			if e.Value != int64(events) {
				t.Fatalf("event %d has value %d", events, e.Value)
			}
			events++
		}
		repeats, position = repeats+b.Repeats, r.Position()
	}
	if events != 20000 || repeats != 3000 || batches < 3 {
		t.Errorf("%d events and %d repeats in %d batches", events, repeats, batches)
	}
}

func TestReadFileStopsAtTheEndItFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	appendText(t, path, lines(0, 2))
	r := openReader(t, ReaderConfig{File: path})
	appendText(t, path, lines(2, 4))
	wantRead(t, r, lines(0, 2), true)
}

func TestFollowFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	r := openReader(t, ReaderConfig{File: path, Follow: true})
	appendText(t, path, lines(0, 2)+line(2)[:30])
	late := openReader(t, ReaderConfig{File: path, Follow: true, FromEnd: true})
	problems := wantRead(t, r, lines(0, 2), false)

	appendText(t, path, line(2)[30:]+"\n")
	must(t, os.Rename(path, path+".1"))
	appendText(t, path, lines(2, 5))
	problems = append(problems, wantRead(t, r, lines(2, 5), false)...)
	problems = append(problems, wantRead(t, late, lines(2, 5), false)...)
	if problems != nil {
		t.Error(problems)
	}

	for i, text := range []string{lines(5, 6), lines(6, 20)} { // shorter, then longer, in place
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if problems := wantRead(t, r, text, false); len(problems) != 1 || !errors.Is(problems[0], ErrGap) {
			t.Errorf("rewrite %d: %v", i, problems)
		}
	}
}

func TestOpenReaderNamesWhatIsWrong(t *testing.T) {
	dir, brokers := t.TempDir(), []string{"127.0.0.1:1"}
	for want, cfg := range map[string]ReaderConfig{
		"either":        {},
		"not both":      {File: dir, Brokers: brokers},
		"directory":     {File: dir},
		"no such file":  {File: filepath.Join(dir, "events")},
		"position":      {File: dir, Position: []byte("{}")},
		"unknown topic": {Brokers: brokers, Topics: []Topic{"hicam.metrics"}},
		"host:port":     {Brokers: []string{"kafka://broker:9092"}},
	} {
		if _, err := OpenReader(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkReadFile(b *testing.B) {
	const events = 100_000
	path := filepath.Join(b.TempDir(), "events")
	appendText(b, path, lines(0, events))
	for b.Loop() {
		r := openReader(b, ReaderConfig{File: path})
		for _, err := r.Read(b.Context()); err != io.EOF; _, err = r.Read(b.Context()) {
			must(b, err)
		}
	}
	b.ReportMetric(float64(b.N)*events/b.Elapsed().Seconds(), "events/s")
}
