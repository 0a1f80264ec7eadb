package sets

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync/atomic"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/uvarints"
)

const (
	packHeader  = "HSET\x01"
	packTrailer = 12

	// A piece this small is quicker to load than to search.
	smallMembers = 1024
	// What a piece takes in memory, besides its tags; and what a large one adds.
	pieceBytes, storedBytes = 64, 256
)

// A pack is the open form of a run: one partial for each of its series, and one
// for the whole, which may be the same bytes as the only other.
//
//	"HSET" | version u8 | partial... | directory | its length u64 | its CRC-32 (IEEE) u32
//	directory, in uvarints: count, then by ascending series: series, offset, size, members
type pack struct {
	run    uint64
	name   string
	data   io.ReaderAt
	pieces []piece
	bytes  int64 // of memory for the directory
}

// A piece is one series' members in one pack.
type piece struct {
	pack         *pack
	series       series
	offset, size int64
	members      uint64
	opened       atomic.Pointer[bitmapagg.Stored]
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
		if p.bytes += pieceBytes + int64(len(p.pieces[i].series)); !p.pieces[i].small() {
			p.bytes += storedBytes
		}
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

// visible yields the pieces of all series but the whole and those with hidden tags.
func (p *pack) visible(hidden []series) func(func(*piece) bool) {
	return func(yield func(*piece) bool) {
		for i := range len(p.pieces) - 1 {
			if !slices.ContainsFunc(hidden, p.pieces[i].series.has) && !yield(&p.pieces[i]) {
				return
			}
		}
	}
}

func (p *piece) small() bool { return p.members <= smallMembers }

// Name starts bitmapagg's errors.
func (p *piece) Name() string {
	return fmt.Sprintf("%s, the partial at byte %d", p.pack.name, p.offset)
}

// ReadAt reads the partial.
func (p *piece) ReadAt(b []byte, at int64) (int, error) {
	return io.NewSectionReader(p.pack.data, p.offset, p.size).ReadAt(b, at)
}

func (p *piece) load() (*bitmapagg.Set, error) {
	data := make([]byte, p.size)
	_, err := p.ReadAt(data, 0)
	var members *bitmapagg.Set
	if err == nil {
		members, err = bitmapagg.Read(bytes.NewReader(data))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name(), err)
	}
	return members, nil
}

func (p *piece) stored() (*bitmapagg.Stored, error) {
	if s := p.opened.Load(); s != nil {
		return s, nil
	}
	s, err := bitmapagg.Open(p, p.size)
	if err == nil && !p.small() {
		p.opened.Store(s)
	}
	return s, err
}

func (p *piece) contains(member string) (bool, error) {
	s, err := p.stored()
	if err != nil {
		return false, err
	}
	return s.Contains(member)
}

// missing returns those of members that the piece lacks.
func (p *piece) missing(members *bitmapagg.Set) (*bitmapagg.Set, error) {
	if p.small() {
		have, err := p.load()
		if err != nil {
			return nil, err
		}
		members = members.Clone()
		return members, members.Subtract(have)
	}
	s, err := p.stored()
	if err != nil {
		return nil, err
	}
	return s.Missing(members)
}

// unite returns the union of the pieces, which is a *bitmapagg.Set if all are small.
func unite(ids bitmapagg.IDType, pieces []*piece) (bitmapagg.Source, error) {
	const maxLoadedBytes = 4 << 20
	var sources []bitmapagg.Source
	loaded := bitmapagg.New(ids)
	for _, p := range pieces {
		if !p.small() || loaded.MemoryBytes() > maxLoadedBytes {
			s, err := p.stored()
			if err != nil {
				return nil, err
			}
			sources = append(sources, s)
		} else if members, err := p.load(); err != nil {
			return nil, err
		} else if err := loaded.Merge(members); err != nil {
			return nil, err
		}
	}
	if sources == nil {
		return loaded, nil
	}
	return bitmapagg.Union(append(sources, loaded)...)
}
