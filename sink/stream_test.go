//go:build unix

package sink

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func namedPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	return path
}

func TestNamedPipeFromSinkToReader(t *testing.T) {
	path := namedPipe(t)
	f := openTestFile(t, path)
	if err := f.Write(t.Context(), records(0, 1)); err == nil {
		t.Fatal("a pipe with no reader took a write")
	}
	r := openReader(t, ReaderConfig{File: path})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := r.Read(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Read with no writer: %v", err)
	}
	done := make(chan error)
	go func() {
		done <- errors.Join(f.Write(t.Context(), records(0, 2000)), f.Write(t.Context(), records(1000, 3000)), f.Close())
	}()
	wantRead(t, r, lines(0, 3000), true)
	must(t, <-done)
}

func TestBlockedStandardOutput(t *testing.T) {
	var fds [2]int
	must(t, syscall.Pipe(fds[:])) // blocking, as an inherited one is
	out, in := os.NewFile(uintptr(fds[0]), "out"), os.NewFile(uintptr(fds[1]), "in")
	standardStreams["/dev/stdout"] = fds[1]
	defer func() { standardStreams["/dev/stdout"] = 1 }()
	f := openTestFile(t, "/dev/stdout")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := f.Write(ctx, records(0, 8000)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Write to a full pipe: %v", err)
	}
	done := make(chan error)
	go func() { done <- errors.Join(f.Write(t.Context(), records(0, 9000)), f.Close(), in.Close()) }()
	got, err := io.ReadAll(out)
	must(t, errors.Join(err, <-done, out.Close()))
	if string(got) != lines(0, 9000) {
		t.Errorf("the pipe carried %d bytes, want %d", len(got), len(lines(0, 9000)))
	}
}
