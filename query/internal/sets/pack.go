package sets

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hicam/hicam/internal/uvarints"
)

const (
	packHeader  = "HSET\x01"
	packTrailer = 12
)

// A pack is the open form of a run: one partial for each of its series, and one
// for the whole, which may be the same bytes as the only other.
//
//	"HSET" | version u8 | partial... | directory | its length u64 | its CRC-32 (IEEE) u32
//	directory, in uvarints: count, then by ascending key: the series' key, offset, size, members
type pack struct {
	run    uint64
	name   string
	data   io.ReaderAt
	pieces []piece
	bytes  int64 // of memory, at most, for the directory and the pieces' indexes
}

func openPack(id uint64, name string, data io.ReaderAt, size int64) (*pack, error) {
	damaged := fmt.Errorf("%s is damaged: its directory is not valid", name)
	var trailer [packTrailer]byte
	if _, err := io.ReadFull(io.NewSectionReader(data, max(0, size-packTrailer), packTrailer), trailer[:]); err != nil {
		return nil, fmt.Errorf("reading the end of %s: %w", name, err)
	}
	length := binary.LittleEndian.Uint64(trailer[:])
	if length > uint64(size-packTrailer) {
		return nil, damaged
	}
	directory := make([]byte, length)
	if _, err := data.ReadAt(directory, size-packTrailer-int64(length)); err != nil {
		return nil, fmt.Errorf("reading the directory of %s: %w", name, err)
	}
	if crc32.ChecksumIEEE(directory) != binary.LittleEndian.Uint32(trailer[8:]) {
		return nil, damaged
	}
	d := uvarints.NewDecoder(directory)
	p := &pack{run: id, name: name, data: data, pieces: make([]piece, d.Length())}
	for i := range p.pieces {
		p.pieces[i] = piece{pack: p, series: series(d.Text()), offset: d.Int64(), size: d.Int64(), members: d.Number()}
		p.bytes += p.pieces[i].bytes()
	}
	if !d.Done() || p.find(whole) == nil {
		return nil, damaged
	}
	return p, nil
}

// find returns nil for a series that the pack lacks.
func (p *pack) find(s series) *piece {
	lo, hi := 0, len(p.pieces)
	for lo < hi {
		switch mid := (lo + hi) / 2; cmp.Compare(p.pieces[mid].series, s) {
		case 0:
			return &p.pieces[mid]
		case -1:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return nil
}
