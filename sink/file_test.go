package sink

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func openTestFile(t *testing.T, path string) *File {
	t.Helper()
	f, err := OpenFile(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func TestFileHoldsEachEventOnceAfterACrashAtAnyByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	for _, before := range []int{0, 2} {
		torn := lines(before, 4)
		torn = torn[:2*(len(line(0))+1)]
		for n := range len(torn) + 1 {
			must(t, os.WriteFile(path, []byte(lines(0, before)+torn[:n]), 0o600))
			f, err := openFile(path, func(f *os.File) diskFile { return &faultyFile{f, &faults{room: 1 << 30}} })
			must(t, err)
			must(t, f.Write(t.Context(), records(before, 5)))
			must(t, f.Close())
			wantFile(t, path, lines(0, 5))
		}
	}
}

func TestFileSeveralWritesAheadOfTheCaller(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	appendText(t, path, lines(0, 9))
	f := openTestFile(t, path)
	for first := 2; first < 12; first += 2 {
		must(t, f.Write(t.Context(), records(first, first+2)))
	}
	wantFile(t, path, lines(0, 12))
}

func TestFileCutsOnlyItsOwnTornLine(t *testing.T) {
	for name, c := range map[string]struct{ has, keeps string }{
		"notes":                {"my notes", "my notes\n"},
		"notes after events":   {lines(0, 1) + "note", lines(0, 1) + "note\n"},
		"other JSON":           {`{"v":1,"x":`, `{"v":1,"x":` + "\n"},
		"a brace after a note": {"note\n{", "note\n{\n"},
		"zeros of another's":   {"note\n\x00\x00", "note\n\x00\x00\n"},
		"a whole event":        {line(0), lines(0, 1)},
		"zeros of a power cut": {lines(0, 1) + line(1)[:40] + "\x00\x00\x00", lines(0, 1)},
		"only zeros":           {lines(0, 1) + "\x00\x00\x00", lines(0, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "events")
			appendText(t, path, c.has)
			must(t, openTestFile(t, path).Write(t.Context(), records(5, 7)))
			wantFile(t, path, c.keeps+lines(5, 7))
		})
	}
}

type faults struct {
	room                   int
	failSync, failTruncate bool
	unsynced               bool
}

type faultyFile struct {
	*os.File
	*faults
}

func (f *faultyFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p[:min(len(p), f.room)])
	f.room, f.unsynced = f.room-n, true
	if n < len(p) {
		err = syscall.ENOSPC
	}
	return n, err
}

func (f *faultyFile) Sync() error {
	if f.failSync {
		return syscall.ENOSPC
	}
	f.unsynced = false
	return nil
}

func (f *faultyFile) Truncate(size int64) error {
	if f.failTruncate {
		return syscall.EIO
	}
	return f.File.Truncate(size)
}

func TestFileOnAFullDisk(t *testing.T) {
	for name, fault := range map[string]faults{
		"no room":          {},
		"room for a part":  {room: len(line(0)) + 50},
		"sync fails":       {room: 1 << 20, failSync: true},
		"truncation fails": {room: len(line(0)) + 50, failTruncate: true},
	} {
		t.Run(name, func(t *testing.T) {
			path, disk := filepath.Join(t.TempDir(), "events"), &faults{room: 1 << 20}
			f, err := openFile(path, func(f *os.File) diskFile { return &faultyFile{f, disk} })
			must(t, err)
			must(t, f.Write(t.Context(), records(0, 2)))
			*disk = fault
			if err := f.Write(t.Context(), records(2, 5)); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("got %v, want ENOSPC", err)
			}
			if !fault.failTruncate {
				wantFile(t, path, lines(0, 2))
			}
			*disk = faults{room: 1 << 20}
			must(t, f.Write(t.Context(), records(2, 6)))
			if disk.unsynced {
				t.Error("Write returned before a sync")
			}
			must(t, f.Close())
			wantFile(t, path, lines(0, 6))
		})
	}
}

func TestFileFollowsRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	f := openTestFile(t, path)
	must(t, f.Write(t.Context(), records(0, 2)))
	must(t, os.Rename(path, path+".1"))
	must(t, f.Write(t.Context(), records(2, 4)))
	wantFile(t, path+".1", lines(0, 2))
	wantFile(t, path, lines(2, 4))
	must(t, os.Remove(path))
	must(t, f.Write(t.Context(), records(4, 6)))
	wantFile(t, path, lines(4, 6))
	must(t, os.Truncate(path, 0))
	must(t, f.Write(t.Context(), records(6, 8)))
	wantFile(t, path, lines(6, 8))
}

func TestOpenFileNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing", "events")} {
		if _, err := OpenFile(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("OpenFile(%q): %v", path, err)
		}
	}
}
