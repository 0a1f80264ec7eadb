// Package mark keeps a few positions in a file that is updated in place, so
// that progress can be recorded on a full disk.
//
// The file holds two copies, at offsets 0 and 4096, which are written and synced
// one after the other. A crash can tear only one; and once Set has returned,
// damage to one cannot bring back an older value. A copy is, little-endian:
//
//	"HMRK" | version u32 | count u32 | positions i64... | CRC-32 (IEEE) of these
package mark

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/hicam/hicam/internal/vfs"
)

const (
	magic      = "HMRK"
	version    = 1
	headerSize = 12
	secondCopy = 4096
)

// ErrDamaged follows the name of a file from which no positions can be read.
var ErrDamaged = errors.New("is damaged: neither of its two copies passes its checksum")

var errVersion = errors.New("has format version")

// Mark is an open file of positions. It is not safe for concurrent use.
type Mark struct {
	file vfs.File
	err  error
}

// Open returns the positions in the named file, which it creates with initial
// if it does not exist.
func Open(fsys vfs.FS, name string, initial ...int64) (*Mark, []int64, error) {
	data, err := vfs.ReadFile(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		data = encodeTwice(initial)
		err = vfs.WriteFile(fsys, name, data)
	}
	if err != nil {
		return nil, nil, err
	}
	positions, err := decodeEither(name, data, len(initial))
	if err != nil {
		return nil, nil, err
	}
	f, err := fsys.Open(name)
	if err != nil {
		return nil, nil, err
	}
	// What was read may be in one copy only, or only in the page cache. The copy
	// that was not used is mended first, so that a crash still leaves a good one.
	m, order := &Mark{file: f}, []int64{0, secondCopy}
	if one := encode(positions); slices.Equal(one, data[:len(one)]) {
		slices.Reverse(order)
	}
	if m.err = f.Sync(); m.write(positions, order...) != nil {
		return nil, nil, errors.Join(m.err, f.Close())
	}
	return m, positions, nil
}

// Read returns the count positions in the named file, and changes nothing.
func Read(fsys vfs.FS, name string, count int) ([]int64, error) {
	data, err := vfs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return decodeEither(name, data, count)
}

// Reset durably replaces the named file, which must not be open, with a new one.
func Reset(fsys vfs.FS, name string, positions ...int64) error {
	return vfs.WriteFile(fsys, name, encodeTwice(positions))
}

// Set durably replaces the positions. After a failure the file holds either the
// old or the new ones, and every later Set fails too.
func (m *Mark) Set(positions ...int64) error { return m.write(positions, 0, secondCopy) }

func (m *Mark) write(positions []int64, offsets ...int64) error {
	one := encode(positions)
	for _, at := range offsets {
		if m.err == nil {
			_, m.err = m.file.WriteAt(one, at)
		}
		if m.err == nil {
			m.err = m.file.Sync()
		}
	}
	return m.err
}

// Err returns the error of the Set that failed, if one did.
func (m *Mark) Err() error { return m.err }

// Close releases the file.
func (m *Mark) Close() error { return m.file.Close() }

func encode(positions []int64) []byte {
	data := binary.LittleEndian.AppendUint32([]byte(magic), version)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(positions)))
	for _, p := range positions {
		data = binary.LittleEndian.AppendUint64(data, uint64(p))
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func encodeTwice(positions []int64) []byte {
	one := encode(positions)
	return slices.Concat(one, make([]byte, secondCopy-len(one)), one)
}

// decodeEither prefers the first copy, which is written first and so is never the older.
func decodeEither(name string, data []byte, count int) ([]int64, error) {
	positions, err := decode(data, count)
	if err == nil {
		return positions, nil
	}
	if positions, secondErr := decode(data[min(secondCopy, len(data)):], count); secondErr == nil {
		return positions, nil
	}
	return nil, fmt.Errorf("%s %w", name, err)
}

func decode(data []byte, count int) ([]int64, error) {
	if len(data) >= headerSize+8*count {
		if v := binary.LittleEndian.Uint32(data[4:]); string(data[:4]) == magic && v != version {
			return nil, fmt.Errorf("%w %d, and this release reads version %d", errVersion, v, version)
		}
		positions := make([]int64, count)
		for i := range positions {
			positions[i] = int64(binary.LittleEndian.Uint64(data[headerSize+8*i:]))
		}
		if one := encode(positions); slices.Equal(one, data[:min(len(one), len(data))]) {
			return positions, nil
		}
	}
	return nil, ErrDamaged
}
