// Package tarball carries a directory over HTTP or in one file, so that its
// receiver can tell that it is whole.
//
// The stream is a plain tar of regular files. The last is _manifest.json, with the
// format's version, what the stream is, and the SHA-256 of every other file.
package tarball

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"time"
)

const (
	version      = 1
	manifestName = "_manifest.json"
)

// Kind says what a stream holds.
type Kind string

// The kinds.
const (
	Backup Kind = "backup"
	Export Kind = "export"
)

type manifest struct {
	Version int               `json:"version"`
	Kind    Kind              `json:"kind"`
	Files   map[string]string `json:"files"`
}

// Write sends the files under dir.
func Write(w io.Writer, kind Kind, dir string) error {
	out, m, files := tar.NewWriter(w), manifest{version, kind, map[string]string{}}, os.DirFS(dir)
	begin := func(name string, size int64) error {
		return out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o640, ModTime: time.Now()})
	}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // only read
		if err := begin(name, info.Size()); err != nil {
			return err
		}
		m.Files[name], err = copyAndSum(out, file)
		return err
	})
	if err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err = begin(manifestName, int64(len(text))); err == nil {
		_, err = out.Write(text)
	}
	return errors.Join(err, out.Close())
}

// Check reads a stream, and fails unless it is whole and of that kind.
func Check(r io.Reader, kind Kind) error {
	_, err := read(r, kind, func(_ string, r io.Reader) (string, error) { return copyAndSum(io.Discard, r) })
	return err
}

// read gives each file to take, which returns its checksum. It returns their number.
func read(r io.Reader, kind Kind, take func(name string, r io.Reader) (string, error)) (int, error) {
	in, sums := tar.NewReader(r), map[string]string{}
	for {
		header, err := in.Next()
		if err != nil {
			return 0, fmt.Errorf("this is no whole HiCam %s; it may be cut short, or compressed: %w", kind, err)
		}
		if header.Name == manifestName {
			return len(sums), verify(in, kind, sums)
		}
		if header.Typeflag != tar.TypeReg || !fs.ValidPath(header.Name) {
			return 0, fmt.Errorf("this is no HiCam %s: it has the entry %.80q", kind, header.Name)
		}
		if sums[header.Name], err = take(header.Name, in); errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, fmt.Errorf("the %s is cut short, in %.80q", kind, header.Name)
		} else if err != nil {
			return 0, err
		}
	}
}

func verify(r io.Reader, kind Kind, sums map[string]string) error {
	var m manifest
	switch err := json.NewDecoder(r).Decode(&m); {
	case err != nil:
		return fmt.Errorf("the %s's manifest is damaged or cut short: %w", kind, err)
	case m.Version != version:
		return fmt.Errorf("the %s has version %d, and this release reads version %d", kind, m.Version, version)
	case m.Kind != kind:
		return fmt.Errorf("this is a HiCam %.20s, and no %s", m.Kind, kind)
	case !maps.Equal(m.Files, sums):
		return fmt.Errorf("the %s is damaged: its files do not match their checksums", kind)
	}
	return nil
}

func copyAndSum(w io.Writer, r io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, sum), r)
	return hex.EncodeToString(sum.Sum(nil)), err
}
