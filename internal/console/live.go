package console

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gdamore/tcell/v2"
)

// patience bounds one look, so that a server that hangs is shown as such.
const patience = time.Minute

// A look is the outcome of one fetch.
type look struct {
	movers *movers
	err    error
}

// Live shows the view on a screen that it starts and restores, until the user
// leaves or ctx ends.
func (t Top) Live(ctx context.Context, screen tcell.Screen, interval time.Duration) error {
	if err := screen.Init(); err != nil {
		return fmt.Errorf("the terminal: %w; try --once", err)
	}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	defer screen.Fini()
	defer running.Wait()
	defer stop()
	events := make(chan tcell.Event)
	running.Go(func() { screen.ChannelEvents(events, ctx.Done()) })

	s := &session{Top: t}
	var looks chan look
	abandon := func() {}
	// Each question has a channel of its own, so that no late answer to an earlier one is shown.
	follow := func() {
		abandon()
		asking, cancel := context.WithCancel(ctx)
		question, out := s.Top, make(chan look)
		if _, height := screen.Size(); question.Rows == 0 {
			question.Rows = max(1, height)
		}
		looks, abandon = out, cancel
		running.Go(func() { question.poll(asking, interval, out) })
	}
	for follow(); ; {
		s.draw(screen)
		select {
		case l := <-looks:
			s.take(l)
		case event, open := <-events:
			if !open {
				return nil
			}
			switch event := event.(type) {
			case *tcell.EventError:
				return fmt.Errorf("the terminal: %w", event)
			case *tcell.EventResize:
				screen.Sync()
				follow()
			case *tcell.EventKey:
				if event.Key() == tcell.KeyCtrlC || event.Rune() == 'q' {
					return nil
				}
				if s.press(event) {
					follow()
				}
			}
		}
	}
}

func (t Top) poll(ctx context.Context, interval time.Duration, out chan<- look) {
	for {
		start := time.Now()
		bounded, cancel := context.WithTimeout(ctx, patience)
		m, err := t.fetch(bounded)
		cancel()
		select {
		case out <- look{m, err}:
		case <-ctx.Done():
			return
		}
		// A slow question rests for longer, so that an open terminal cannot keep the server busy.
		select {
		case <-time.After(max(interval, min(2*time.Since(start), patience))):
		case <-ctx.Done():
			return
		}
	}
}

var keyHelp = []string{
	"By: a app  d dataset  p path  u user  o owner  h host  l link     +/- range",
	"Only: r reads  w writes  x cross-zone     Enter narrow  Esc back  q quit",
}

func (s *session) draw(screen tcell.Screen) {
	screen.Clear()
	defer screen.Show()
	width, height := screen.Size()
	plain, y := tcell.StyleDefault, 0
	bottom := height - len(keyHelp)
	for i, line := range keyHelp {
		screen.PutStrStyled(0, bottom+i, line, plain.Dim(true))
	}
	put := func(style tcell.Style, lines ...string) {
		for _, line := range lines {
			if y < bottom {
				screen.PutStrStyled(0, y, line+strings.Repeat(" ", width), style)
			}
			y++
		}
	}
	put(plain.Bold(true), shorten(s.title(), width))
	m, alarm := s.movers, plain.Foreground(tcell.ColorRed).Bold(true)
	if s.err != nil {
		if m != nil {
			put(alarm, "The figures below are old.")
		}
		put(alarm, wrap(visible(s.err.Error()), width)...)
	} else if m == nil {
		put(plain, "Asking...")
	}
	if m == nil {
		return
	}
	put(plain, m.summary()...)
	for _, doubt := range doubts(m.Completeness) {
		put(alarm, wrap(doubt, width)...)
	}
	if m.showsLinks(s.Top) && height >= 20 {
		links := m.linkTable(height/6, width)
		put(plain, "")
		put(plain.Bold(true), links[0])
		put(plain, links[1:]...)
	}
	if len(m.top) == 0 {
		return
	}
	table := m.table(s.tags(), width)
	put(plain, "")
	put(plain.Bold(true), table[0])
	for i := max(0, s.chosen+1-(bottom-y)); i < len(m.top); i++ {
		put(plain.Reverse(i == s.chosen), table[1+i])
	}
}

// wrap breaks a sentence between words, into three lines at most.
func wrap(sentence string, width int) (lines []string) {
	for _, word := range strings.Fields(sentence) {
		if n := len(lines) - 1; n >= 0 && (n == 2 || len(lines[n])+1+len(word) <= width) {
			lines[n] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
