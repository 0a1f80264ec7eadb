package sets

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/hicam/hicam/internal/vfs"
)

const maxIdleFiles = 256

// A packCache keeps the most recently used files open, with their directories.
type packCache struct {
	fs  vfs.FS
	dir string

	mu     sync.Mutex
	budget int64
	bytes  int64
	open   map[uint64]*cachedPack
	clock  uint64
}

type cachedPack struct {
	*pack
	file     vfs.File
	users    int
	lastUsed uint64
}

func runFile(id uint64) string { return fmt.Sprintf("%016x.run", id) }

func (c *packCache) path(id uint64) string { return filepath.Join(c.dir, runFile(id)) }

func (c *packCache) acquire(r run) (*cachedPack, error) {
	if p := c.use(r.ID, nil); p != nil {
		return p, nil
	}
	f, err := c.fs.Open(c.path(r.ID))
	if err != nil {
		return nil, err
	}
	p, err := openPack(r.ID, c.path(r.ID), f, r.Size)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return c.use(r.ID, &cachedPack{pack: p, file: f}), nil
}

// use returns the cached pack or else, having cached it, opened, which may be nil.
func (c *packCache) use(id uint64, opened *cachedPack) *cachedPack {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.open[id]
	switch {
	case p == nil && opened == nil:
		return nil
	case p == nil:
		p, c.open[id], c.bytes = opened, opened, c.bytes+opened.bytes
	case opened != nil:
		_ = opened.file.Close() // only read
	}
	c.clock++
	p.users, p.lastUsed = p.users+1, c.clock
	return p
}

func (c *packCache) release(packs map[uint64]*cachedPack) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range packs {
		p.users--
	}
	for len(c.open) > maxIdleFiles || c.bytes > c.budget {
		var oldest *cachedPack
		for _, p := range c.open {
			if p.users == 0 && (oldest == nil || p.lastUsed < oldest.lastUsed) {
				oldest = p
			}
		}
		if oldest == nil {
			return
		}
		c.drop(oldest)
	}
}

func (c *packCache) drop(p *cachedPack) {
	_ = p.file.Close() // only read
	delete(c.open, p.run)
	c.bytes -= p.bytes
}

// remove deletes a file that nobody uses.
func (c *packCache) remove(id uint64) error {
	c.mu.Lock()
	if p := c.open[id]; p != nil {
		c.drop(p)
	}
	c.mu.Unlock()
	return c.fs.Remove(c.path(id))
}

// close closes each file as soon as nobody uses it.
func (c *packCache) close() {
	c.mu.Lock()
	c.budget = 0
	c.mu.Unlock()
	c.release(nil)
}
