package clock

import (
	"errors"
	"io/fs"
	"time"

	"github.com/hicam/hicam/internal/mark"
	"github.com/hicam/hicam/internal/vfs"
)

// positions returns what the file holds, in milliseconds. The file is a mark, so it
// can be updated on a full disk.
func (s state) positions() []int64 {
	return []int64{
		s.expected.at.UnixMilli(), s.expected.doubted.Milliseconds(),
		s.lowest.at.UnixMilli(), s.lowest.doubted.Milliseconds(),
		s.running.UnixMilli(), s.uptime.Milliseconds(),
	}
}

func stateOf(p []int64) state {
	const ms = time.Millisecond
	return state{
		expected: estimate{time.UnixMilli(p[0]), time.Duration(p[1]) * ms},
		lowest:   estimate{time.UnixMilli(p[2]), time.Duration(p[3]) * ms},
		running:  time.UnixMilli(p[4]), uptime: time.Duration(p[5]) * ms,
	}
}

func (c *Clock) load() {
	_, err := vfs.ReadFile(c.opts.FS, c.opts.File)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	m, positions, err := mark.Open(c.opts.FS, c.opts.File, c.state.positions()...)
	if err != nil {
		c.opts.Logger.Warn("cannot read the saved time; going by the dates of what is stored", "error", err)
		return
	}
	c.position, c.state, c.origin = m, stateOf(positions), fromFile
}

func (c *Clock) positions() []int64 {
	c.Read()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.positions()
}

// Save writes the time to the file. If it fails the clock goes on in memory, and
// the worst that follows is that things are kept longer.
func (c *Clock) Save() (err error) {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.position != nil && c.position.Set(c.positions()...) == nil {
		return nil
	}
	// The file is missing or damaged, or a write has failed, after which a mark takes no more.
	_ = c.release()
	c.position, err = c.create(c.opts.File)
	return err
}

func (c *Clock) create(file string) (*mark.Mark, error) {
	if err := c.opts.FS.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m, _, err := mark.Open(c.opts.FS, file, c.positions()...)
	return m, err
}

// Backup writes the time to another file, which Open takes.
func (c *Clock) Backup(file string) error {
	m, err := c.create(file)
	if err != nil {
		return err
	}
	return m.Close()
}

// Close releases the file. It does not save.
func (c *Clock) Close() error {
	c.saving.Lock()
	defer c.saving.Unlock()
	return c.release()
}

func (c *Clock) release() error {
	m := c.position
	c.position = nil
	if m == nil {
		return nil
	}
	return m.Close()
}
