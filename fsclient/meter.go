// Package fsclient tells HiCam how many bytes a program reads and writes in each directory, with
// the number, errors and latency of its calls. It meters an [io/fs.FS], single files, and HTTP
// traffic to object stores.
//
// What it wraps behaves as before: results and errors pass through unchanged, and no read or write
// waits for HiCam. A wrapper is as safe for concurrent use as the thing inside it.
package fsclient

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/hicam/hicam/fsclient/internal/dirs"
	"github.com/hicam/hicam/reporter"
)

const (
	defaultMaxPaths = 10_000
	maxStores       = 1_000 // that keep their name once the paths are used up
	maxRemotes      = 1_000
	maxSchemes      = 100
)

// Meter wraps file systems, files and transports. It is safe for concurrent use.
//
// A nil Meter is switched off: its methods hand back the very things that they are given.
type Meter struct {
	reporter *reporter.Reporter
	close    func() error // nil if the reporter is the program's own

	paths, stores, remotes *dirs.Budget
	folding                sync.Once
	schemes                sync.Map // of *schemeCalls, by name
	schemeCount            atomic.Int64
}

func newMeter(r *reporter.Reporter, maxPaths int) *Meter {
	return &Meter{
		reporter: r,
		paths:    dirs.NewBudget(maxPaths),
		stores:   dirs.NewBudget(maxStores),
		remotes:  dirs.NewBudget(maxRemotes),
	}
}

// Close delivers what has been counted, and says what it could not deliver. It waits for at most
// HICAM_CLOSE_TIMEOUT. Files stay usable afterwards, but are no longer counted.
//
// A Meter from [New] leaves that to its reporter's own Close.
func (m *Meter) Close() error {
	if m == nil || m.close == nil {
		return nil
	}
	return m.close()
}

// fileBytes returns a new handle on fs.bytes for the directory of the file called name in store,
// which is like "s3a://bucket". The op is callRead or callWrite.
func (m *Meter) fileBytes(store, name string, op call) *reporter.Counter {
	dir := dirs.Of(store, name)
	if !m.paths.Admit(dir) {
		m.noteFolded()
		// The store's name is what the server needs to find the zone, and so the price.
		if dir = dirs.Other; m.stores.Admit(store) {
			dir = store + "/" + dirs.Other
		}
	}
	return m.reporter.Counter("fs.bytes", map[string]string{"path": dir, "op": op.String()})
}

// remoteBytes returns a new handle on http.bytes.
func (m *Meter) remoteBytes(host string, op call) *reporter.Counter {
	if !m.remotes.Admit(host) {
		m.noteFolded()
		host = dirs.Other
	}
	return m.reporter.Counter("http.bytes", map[string]string{"remote": host, "op": op.String()})
}

func (m *Meter) noteFolded() {
	m.reporter.Add("hicam.client.folded", nil, 1)
	m.folding.Do(func() {
		// Aside, since this may be a write of the log itself, which holds the logger's lock.
		go slog.Warn("hicam: too many directories or hosts, so further ones are counted as (other); HICAM_MAX_PATHS sets the number of directories")
	})
}
