package sets

import (
	"bytes"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hicam/hicam/bitmapagg"
)

const (
	// A piece this small is quicker to load than to search.
	smallMembers = 1024
	// What a piece takes in memory, besides its tags; and what it adds if it stays open.
	pieceBytes, openBytes = 64, 400
	// An index takes at most about this part of its piece's size.
	indexShare = 100
)

// A piece is one series' members in one pack.
type piece struct {
	pack         *pack
	series       series // its key
	offset, size int64
	members      uint64
	opened       atomic.Pointer[openPiece]
}

type openPiece struct {
	*bitmapagg.Stored
	index *bitmapagg.Index
}

func (p *piece) small() bool { return p.members <= smallMembers }

// staysOpen leaves out the small series, of which a pack may have very many.
func (p *piece) staysOpen() bool { return !p.small() || p.series == whole }

func (p *piece) bytes() int64 {
	n := pieceBytes + int64(len(p.series))
	if p.staysOpen() {
		n += openBytes + p.size/indexShare
	}
	return n
}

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

func (p *piece) open() (*openPiece, error) {
	if opened := p.opened.Load(); opened != nil {
		return opened, nil
	}
	s, err := bitmapagg.Open(p, p.size)
	if err != nil {
		return nil, err
	}
	opened := &openPiece{s, s.Index()}
	if p.staysOpen() {
		p.opened.Store(opened)
	}
	return opened, nil
}

func (p *piece) contains(member string) (bool, error) {
	opened, err := p.open()
	if err != nil {
		return false, err
	}
	return opened.index.Contains(member)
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
	opened, err := p.open()
	if err != nil {
		return nil, err
	}
	return opened.index.Missing(members)
}

// unite returns the union of the pieces, which is a *bitmapagg.Set if all are small.
func unite(ids bitmapagg.IDType, pieces []*piece) (bitmapagg.Source, error) {
	const maxLoadedBytes = 4 << 20
	var sources []bitmapagg.Source
	loaded := bitmapagg.New(ids)
	for _, p := range pieces {
		if !p.small() || loaded.MemoryBytes() > maxLoadedBytes {
			opened, err := p.open()
			if err != nil {
				return nil, err
			}
			sources = append(sources, opened.Stored)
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

func sumMembers(pieces []*piece) (n uint64) {
	for _, p := range pieces {
		n += p.members
	}
	return n
}
