package access

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hicam/hicam/internal/secret"
)

// Files are read whole, by name, at this interval. Unlike a watch or a time of
// change, that is right however they are replaced: Kubernetes swaps a link to
// their directory.
const lookInterval = 500 * time.Millisecond

// A file is a flag that names one.
type file struct{ flag, path string }

func readAll(files ...file) (texts []string, err error) {
	texts = make([]string, len(files))
	for i, f := range files {
		if texts[i], err = secret.Text(f.flag, f.path); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// A source is the files that must change together, such as a certificate and its key.
type source struct {
	files []file
	// apply changes nothing if it fails.
	apply func(texts []string) error

	inUse, lastSeen []string
	complaint       string
}

func (g *Guard) follow(apply func(texts []string) error, files ...file) {
	g.sources = append(g.sources, &source{files: files, apply: apply})
}

// A Backend is the flags for a service that the server dials. Its client reads the files for
// itself, but only when it next connects, which may be days after a rotation went wrong.
type Backend interface {
	// Files returns the paths by flag, and "" for a flag that was not given.
	Files() map[string]string
	// Check fails if the files cannot be used as they are now.
	Check() error
}

func (g *Guard) followBackend(backend Backend) {
	var files []file
	paths := backend.Files()
	for _, flag := range slices.Sorted(maps.Keys(paths)) {
		if paths[flag] != "" {
			files = append(files, file{flag, paths[flag]})
		}
	}
	if len(files) > 0 {
		g.follow(func([]string) error { return backend.Check() }, files...)
	}
}

func (s *source) load() (err error) {
	if s.inUse, err = readAll(s.files...); err != nil {
		return err
	}
	s.lastSeen = s.inUse
	return s.apply(s.inUse)
}

// look believes a change only when it sees it twice running. A file that is being
// written may otherwise pass for whole: half of a token is a token.
func (s *source) look() (changed bool, err error) {
	texts, err := readAll(s.files...)
	settled := slices.Equal(texts, s.lastSeen)
	if s.lastSeen = texts; !settled || slices.Equal(texts, s.inUse) {
		return false, nil
	}
	if err == nil {
		err = s.apply(texts)
	}
	if err != nil {
		return false, err
	}
	s.inUse = texts
	return true, nil
}

func (s *source) flags() string {
	var names []string
	for _, f := range s.files {
		names = append(names, f.flag)
	}
	return strings.Join(names, " ")
}

func (g *Guard) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookInterval): // not a ticker, whose ticks can come back to back
			g.look()
		}
	}
}

func (g *Guard) look() {
	for _, s := range g.sources {
		changed, err := s.look()
		if changed {
			g.opts.Logger.Info("reloaded a secret", "flag", s.flags())
		}
		if err == nil {
			s.complaint = ""
			continue
		}
		if g.failures.Inc(); s.complaint != err.Error() {
			s.complaint = err.Error()
			g.opts.Logger.Error("could not reload a secret; the old one stays", "error", err)
		}
	}
}
