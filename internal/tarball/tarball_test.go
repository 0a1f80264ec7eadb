package tarball

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAStreamComesOutWholeOrNotAtAll(t *testing.T) {
	files := fstest.MapFS{"a": {Data: []byte("one")}, "day=2026-12-25/b c": {Data: []byte("two")}, "d/e/empty": {}}
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "to")
	var stream bytes.Buffer
	if err := os.CopyFS(from, files); err != nil {
		t.Fatal(err)
	}
	if err := Write(&stream, Backup, from); err != nil {
		t.Fatal(err)
	}
	whole := stream.String()

	var escape bytes.Buffer
	if w := tar.NewWriter(&escape); w.WriteHeader(&tar.Header{Name: "../outside"}) != nil || w.Close() != nil {
		t.Fatal("no tar")
	}
	broken := map[string]string{
		strings.Replace(whole, "two", "twp", 1):                 "checksums",
		strings.Replace(whole, `"version":1`, `"version":2`, 1): "version 2",
		strings.Replace(whole, `"backup"`, `"export"`, 1):       "is a HiCam export",
		escape.String():         "../outside",
		"\x1f\x8b" + whole[:99]: "compressed",
	}
	for cut := 0; cut < strings.Index(whole, `"version"`); cut += 128 {
		broken[whole[:cut]] = "cut short"
	}
	for text, want := range broken {
		_, err := Extract(strings.NewReader(text), Backup, to)
		if left, _ := os.ReadDir(filepath.Dir(to)); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 || Check(strings.NewReader(text), Backup) == nil {
			t.Fatalf("%d bytes: got %v and %v, want %q", len(text), err, left, want)
		}
	}

	if n, err := Extract(strings.NewReader(whole), Backup, to); err != nil || n != len(files) {
		t.Fatal(n, err)
	}
	for name, file := range files {
		if got, err := os.ReadFile(filepath.Join(to, name)); err != nil || !bytes.Equal(got, file.Data) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}
