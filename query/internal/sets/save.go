package sets

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/vfs"
)

// The state file is: "HSTA" | version u8 | a state in gob | CRC-32 (IEEE) of these, u32.
// The version covers the log and the runs too.
const (
	stateMagic = "HSTA"
	version    = 2

	stateFile, runsDir, logDir = "state", "runs", "log"
)

func writeState(fsys vfs.FS, dir string, st *state) error {
	b := bytes.NewBuffer(append([]byte(stateMagic), version))
	if err := gob.NewEncoder(b).Encode(st); err != nil {
		return err
	}
	if err := fsys.SyncDir(filepath.Join(dir, runsDir)); err != nil {
		return err
	}
	return vfs.WriteFile(fsys, filepath.Join(dir, stateFile), binary.LittleEndian.AppendUint32(b.Bytes(), crc32.ChecksumIEEE(b.Bytes())))
}

// readState returns the saved state, and saves an empty one if the store is new.
func readState(fsys vfs.FS, dir string) (*state, error) {
	name := filepath.Join(dir, stateFile)
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return newState(fsys, dir)
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<62))
	// A killed process may have renamed the file and not synced that.
	if err := errors.Join(err, f.Close(), fsys.SyncDir(dir)); err != nil {
		return nil, err
	}
	start, end := len(stateMagic)+1, len(data)-4
	switch {
	case end >= start && string(data[:start-1]) == stateMagic && (data[start-1] == 0 || data[start-1] > version):
		return nil, fmt.Errorf("%s has format version %d, and this release reads up to version %d", name, data[start-1], version)
	case end < start || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return nil, fmt.Errorf("%s is damaged: it fails its checksum; restore a backup", name)
	}
	st := &state{version: data[start-1]}
	if err := gob.NewDecoder(bytes.NewReader(data[start:end])).Decode(st); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, t := range st.Sets {
		for _, sh := range t.Shelves {
			for i := range sh.Runs {
				if sh.Runs[i].Data != nil {
					err = errors.Join(err, sh.Runs[i].openData())
				}
			}
		}
		t.summarize()
	}
	return st, err
}

func newState(fsys vfs.FS, dir string) (*state, error) {
	for _, sub := range []string{runsDir, logDir} {
		if names, _ := fsys.List(filepath.Join(dir, sub)); len(names) > 0 { // there is no log directory at first
			return nil, fmt.Errorf("%s has sets but lacks the file %q; restore a backup", dir, stateFile)
		}
	}
	st := &state{version: version}
	return st, writeState(fsys, dir, st)
}

// save writes the current state, and frees the files and the log that it makes needless.
func (s *Store) save() error {
	if s.state != s.saved {
		began := time.Now()
		if err := writeState(s.fs, s.opts.Dir, s.state); err != nil {
			return err
		}
		s.saved = s.state
		// However large the state, saving it is then a fifth of the work at most.
		s.unsavedWork = min(0, maxUnsavedWork-4*time.Since(began))
	}
	return errors.Join(s.log.Trim(s.saved.LogEnd), s.sweep())
}

// sweep removes the files that no state in use has, and fails if one that it has is gone.
// It must not follow a failed save, after which nobody knows which state is on disk.
func (s *Store) sweep() error {
	s.mu.Lock()
	states := append(slices.Collect(maps.Keys(s.pinned)), s.state, s.saved)
	s.mu.Unlock()
	wanted, size := map[uint64]bool{}, int64(0)
	for _, st := range slices.Compact(states) {
		for file, bytes := range st.files {
			if !wanted[file] {
				wanted[file], size = true, size+bytes
			}
		}
	}
	s.metrics.fileBytes.Set(float64(size))
	names, err := s.fs.List(s.packs.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		id, notOurs := strconv.ParseUint(strings.TrimSuffix(name, ".run"), 16, 64)
		if notOurs != nil || name != runFile(id) {
			continue
		}
		if !wanted[id] && (s.job == nil || s.job.output != id) {
			err = errors.Join(err, s.packs.remove(id))
		}
		delete(wanted, id)
	}
	if len(wanted) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(wanted)))
		return fmt.Errorf("%s is missing (%d files in all); restore a backup", s.packs.path(first), len(wanted))
	}
	return err
}
