package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/hicam/hicam/internal/clock"
	"github.com/hicam/hicam/internal/respond"
	"github.com/hicam/hicam/internal/tarball"
	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/query/internal/ask"
	"github.com/hicam/hicam/query/internal/budget"
)

func (s *Service) backup(w http.ResponseWriter, r *http.Request) {
	s.download(w, r, tarball.Backup, func(dir string) error {
		if err := s.store.Backup(r.Context(), filepath.Join(dir, storeDir)); err != nil {
			return err
		}
		if err := s.sets.Backup(r.Context(), filepath.Join(dir, setsDir)); err != nil {
			return err
		}
		return s.clock.Backup(filepath.Join(dir, clockFile))
	})
}

func (s *Service) export(w http.ResponseWriter, r *http.Request) {
	from, to, err := exportRange(r.URL.RawQuery, s.settings().Location())
	if err != nil {
		respond.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	s.download(w, r, tarball.Export, func(dir string) error { return s.store.Export(r.Context(), dir, from, to) })
}

// exportRange is all time by default.
func exportRange(query string, zone *time.Location) (from, to time.Time, err error) {
	params, err := url.ParseQuery(query)
	if err != nil {
		return from, to, err
	}
	for name, values := range params {
		if name != "from" && name != "to" || len(values) > 1 {
			return from, to, ask.Errorf(ask.ErrInvalid, "unknown or repeated parameter %.40q; this route takes from and to", name)
		}
	}
	now := clock.Now()
	from, fromErr := ask.ParseTime(cmp.Or(params.Get("from"), "1970-01-01T00:00:00Z"), now, zone)
	to, toErr := ask.ParseTime(cmp.Or(params.Get("to"), now.Add(2*time.Hour).Format(time.RFC3339)), now, zone)
	switch {
	case fromErr != nil:
		err = fmt.Errorf("from: %w", fromErr)
	case toErr != nil:
		err = fmt.Errorf("to: %w", toErr)
	case !from.Before(to):
		err = errors.New("from must be before to, which is exclusive")
	}
	return from, to, err
}

// maxDownloads is how many exports and backups may be under way, each with a copy on disk. They
// are a budget of their own, so a receiver that has stalled gives up its place to a new one.
const maxDownloads = 3

// download answers with what fill leaves in an empty directory.
func (s *Service) download(w http.ResponseWriter, r *http.Request, kind tarball.Kind, fill func(dir string) error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // where there are no deadlines, none needs lifting
	dir := filepath.Join(s.path(scratchDir), rand.Text())
	defer func() { _ = os.RemoveAll(dir) }() // or the next start does
	err := s.prepareDownload(r.Context(), dir, fill)
	if errors.Is(err, ask.ErrBusy) {
		w.Header().Set("Retry-After", "10")
		respond.Error(w, http.StatusTooManyRequests, err.Error())
		return
	}
	if err != nil {
		s.opts.Logger.Warn("could not make a download", "kind", kind, "error", err)
		respond.Error(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/x-tar")
	if err := tarball.Write(respond.Patient(w), kind, dir); err != nil {
		s.opts.Logger.Warn("a download broke off", "kind", kind, "error", err)
		panic(http.ErrAbortHandler) // so that no receiver takes it for whole
	}
}

// prepareDownload makes one copy at a time, and a further one only while the disk has room to spare.
func (s *Service) prepareDownload(ctx context.Context, dir string, fill func(dir string) error) error {
	if !s.downloading.TryLock() {
		return ask.Errorf(ask.ErrBusy, "another export or backup is under way; try again when it is done")
	}
	defer s.downloading.Unlock()
	if budget.Reserve(ctx, 1) != nil {
		return ask.Errorf(ask.ErrBusy, "%d exports or backups are being sent; try again when one is done", maxDownloads)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	free, err := vfs.Disk.Free(dir)
	if err != nil {
		return err
	}
	if others := diskUse(s.path(scratchDir)); others > 0 && free < 2*max(others, diskUse(s.path(storeDir))) {
		return ask.Errorf(ask.ErrBusy, "another export or backup is being sent, and the disk has no room for one more; try again when it is done")
	}
	return fill(dir)
}

// diskUse adds up the sizes of the files under dir, but for any that are deleted meanwhile.
func diskUse(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
