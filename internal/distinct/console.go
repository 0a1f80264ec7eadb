package distinct

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A console shows notes and, on a terminal, the bar of one phase at a time.
type console struct {
	w        io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
}

func newConsole(w io.Writer) *console { return &console{w: w, terminal: isTerminal(w)} }

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (c *console) note(text string) {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	_, _ = fmt.Fprintln(c.w, "note:", text)
}

func (c *console) reading(done, total int64) {
	if total == 0 {
		total = -1 // a spinner
	}
	c.show("reading", done, total, true)
}

func (c *console) combining(fraction float64) {
	c.show("combining", int64(1000*fraction), 1000, false)
}

func (c *console) sending(fraction float64) { c.show("sending", int64(1000*fraction), 1000, false) }

func (c *console) show(phase string, done, total int64, bytes bool) {
	if !c.terminal {
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.w), progressbar.OptionSetDescription(phase),
			progressbar.OptionShowBytes(bytes), progressbar.OptionSetWidth(25), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = c.bar.Set64(done)
}

// clear ends the phase.
func (c *console) clear() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
