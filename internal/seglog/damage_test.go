package seglog

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

// placed is a record and the bytes of a file that it takes.
type placed struct {
	text, file string
	from, to   int64
}

// threeSegments returns a closed log of three segments with four records each.
func threeSegments() (disk *vfstest.FS, all []placed, end int64) {
	disk = vfstest.New()
	for range 3 {
		l := must(Open(disk, "log", 0))
		for range 4 {
			text, pos := fmt.Sprint(len(all), strings.Repeat("\x00", len(all)%5)), l.End()
			must(0, put(l, text))
			all = append(all, placed{text, l.file(l.last()), offset(l.last(), pos), offset(l.last(), l.End())})
		}
		end = l.End()
		must(0, l.Close())
	}
	return disk, all, end
}

// salvage returns the intact records, and how many bytes of the log were skipped.
func salvage(l *Log) (texts []string, skipped int64) {
	must(0, l.Salvage(0, l.End(), func(record []byte, _ int64) error {
		texts = append(texts, string(record))
		return nil
	}, func(e *CorruptError) error {
		skipped += e.To - e.From
		return nil
	}))
	return texts, skipped
}

func TestDamageCostsOnlyTheRecordsThatItTouches(t *testing.T) {
	disk, all, end := threeSegments()
	// check puts other contents, or none, in a file's place.
	check := func(what, file string, contents []byte) {
		damaged := disk.Reboot(nil)
		original := must(vfs.ReadFile(damaged, file))
		must(0, damaged.Remove(file))
		if contents != nil {
			must(0, vfs.WriteFile(damaged, file, contents))
		}
		var want []string
		var lost int64
		for _, r := range all {
			if r.file != file || r.to <= int64(len(contents)) && bytes.Equal(contents[r.from:r.to], original[r.from:r.to]) {
				want = append(want, r.text)
			} else {
				lost += r.to - r.from
			}
		}
		for range 2 {
			l := must(Open(damaged, "log", end))
			if got, skipped := salvage(l); !slices.Equal(got, want) || skipped != lost {
				t.Fatalf("%s of %s: read %q and skipped %d bytes, want %q and %d", what, file, got, skipped, want, lost)
			}
			must(0, put(l, "later"))
			want = append(want, "later")
		}
	}
	for _, name := range must(disk.List("log")) {
		file := "log/" + name
		data := must(vfs.ReadFile(disk, file))
		check("removal", file, nil)
		for at := range data {
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			check(fmt.Sprint("a flip at ", at), file, flipped)
			check(fmt.Sprint("a cut at ", at), file, data[:at])
			check(fmt.Sprint("zeros up to ", at), file, append(make([]byte, at), data[at:]...))
		}
	}
}

func TestALaterRecordTellsDamageFromATornTail(t *testing.T) {
	disk, all, _ := threeSegments()
	for _, r := range all[:len(all)-1] {
		damaged := disk.Reboot(nil)
		must(must(damaged.Open(r.file)).WriteAt([]byte("?"), r.to-1))
		l := must(Open(damaged, "log", 0))
		_, err := records(l, 0)
		e, ok := errors.AsType[*CorruptError](err)
		if !ok || e.File != r.file || e.Offset != r.from || !bytes.Equal(e.Remains, must(vfs.ReadFile(damaged, r.file))[r.from:r.to]) {
			t.Fatalf("record %q: %v", r.text, err)
		}
		if got, _ := salvage(l); len(got) != len(all)-1 {
			t.Fatalf("record %q: read %q", r.text, got)
		}
	}
}

func TestALogGoesOnWhenItsFolderIsRemovedWhileItIsOpen(t *testing.T) {
	dir := t.TempDir() + "/log"
	l := must(Open(vfs.Disk, dir, 0))
	must(0, put(l, "lost"))
	must(0, os.RemoveAll(dir))
	if got, skipped := salvage(l); len(got) > 0 || skipped != l.End() {
		t.Fatal(got, skipped)
	}
	lost := l.End()
	must(0, put(l, "kept"))
	must(0, l.Trim(lost))
	if got := must(records(l, lost)); !slices.Equal(got, []string{"kept"}) {
		t.Fatal(got)
	}
	must(0, l.Close())
}

// unreadable is a disk on which every read fails.
type unreadable struct{ vfs.FS }

type unreadableFile struct{ vfs.File }

func (u unreadable) Open(name string) (vfs.File, error) {
	f, err := u.FS.Open(name)
	return unreadableFile{f}, err
}

func (unreadableFile) ReadAt([]byte, int64) (int, error) { return 0, syscall.EIO }

func TestAnIOErrorIsNotDamage(t *testing.T) {
	disk, all, end := threeSegments()
	if _, err := Open(unreadable{disk}, "log", end); !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	l := must(Open(disk, "log", end))
	l.fs = unreadable{disk}
	err := l.Salvage(0, end, nil, func(e *CorruptError) error { return e })
	if !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	l.fs = disk
	if got := must(records(l, 0)); len(got) != len(all) {
		t.Fatal(got)
	}
}

func TestTheSaltFollowsFromAnyRecordHeader(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		s, pos := salt(rng.Uint32()), rng.Int64()
		if got := saltOf(recordHeader{rng.Uint32(), rng.Uint32(), rng.Uint32()}.append(nil, s, pos), pos); got != s {
			t.Fatalf("got %x, want %x", got, s)
		}
	}
}
