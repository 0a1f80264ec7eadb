package sets

import (
	"errors"
	"fmt"
	"io"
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
	open   map[location]*cachedPack
	clock  uint64
}

// A location is where a run starts. A spill may give a run another.
type location struct {
	file   uint64
	offset int64
}

type cachedPack struct {
	*pack
	at       location
	file     vfs.File
	users    int
	lastUsed uint64
}

func runFile(id uint64) string { return fmt.Sprintf("%016x.run", id) }

func (c *packCache) path(id uint64) string { return filepath.Join(c.dir, runFile(id)) }

func (c *packCache) acquire(r run) (*cachedPack, error) {
	at := location{r.file(), r.Offset}
	if p := c.use(at, nil); p != nil {
		return p, nil
	}
	f, err := c.fs.Open(c.path(at.file))
	if err != nil {
		return nil, err
	}
	p, err := openPack(r.ID, c.path(at.file), io.NewSectionReader(f, at.offset, r.Size), r.Size)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return c.use(at, &cachedPack{pack: p, at: at, file: f}), nil
}

// use returns the cached pack or else, having cached it, opened, which may be nil.
func (c *packCache) use(at location, opened *cachedPack) *cachedPack {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.open[at]
	switch {
	case p == nil && opened == nil:
		return nil
	case p == nil:
		p, c.open[at], c.bytes = opened, opened, c.bytes+opened.bytes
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
	delete(c.open, p.at)
	c.bytes -= p.bytes
}

// remove deletes a file that nobody uses.
func (c *packCache) remove(id uint64) error {
	c.mu.Lock()
	for at, p := range c.open {
		if at.file == id {
			c.drop(p)
		}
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
