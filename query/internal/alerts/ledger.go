package alerts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hicam/hicam/internal/damage"
	"github.com/hicam/hicam/internal/vfs"
)

const (
	fileVersion = 1
	// maxPerRule keeps a limit that is set far too low from flooding Alertmanager.
	maxPerRule = 1000
)

var errTooMany = fmt.Errorf("too many are over the limit, and at most %d fire", maxPerRule)

// alert is as /v1/alerts and the file have it.
type alert struct {
	Name     string            `json:"name"`
	Tags     map[string]string `json:"tags"`   // of what is over the limit
	Labels   map[string]string `json:"labels"` // as Alertmanager has them
	Summary  string            `json:"summary"`
	Value    float64           `json:"value"`
	Limit    float64           `json:"limit"`
	Since    time.Time         `json:"since"`
	Resolved time.Time         `json:"resolved,omitzero"`
}

// key is the alert's identity, as it is in Alertmanager.
func (a *alert) key() string { return fmt.Sprintf("%q", a.Labels) }

// ledger holds the alerts that fire, and those that Alertmanager may not know to
// be resolved.
type ledger struct {
	path   string
	log    *slog.Logger
	alerts map[string]*alert
	// revision rises whenever an alert fires or resolves.
	revision int
	unsaved  bool
}

type ledgerFile struct {
	Version int     `json:"version"`
	Alerts  []alert `json:"alerts"`
}

func openLedger(path string, log *slog.Logger, damaged prometheus.Counter) (*ledger, error) {
	l := &ledger{path: path, log: log, alerts: map[string]*alert{}}
	data, err := vfs.ReadFile(vfs.Disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	var file ledgerFile
	if err := json.Unmarshal(data, &file); file.Version > fileVersion {
		return nil, fmt.Errorf("%s has version %d, and this release reads version %d; run a newer one", path, file.Version, fileVersion)
	} else if err != nil || file.Version < 1 {
		damaged.Inc()
		dir, name := filepath.Split(path)
		log.Error("the list of firing alerts is damaged; whatever is still over its limit fires anew", "file", path,
			"error", cmp.Or(err, errors.New("it has no version")), "set_aside", damage.SetAside(vfs.Disk, dir, damage.Name(name, 0, data), data))
		l.unsaved = true
		return l, nil
	}
	for _, a := range file.Alerts {
		l.alerts[a.key()] = &a
	}
	return l, nil
}

func (l *ledger) save() error {
	if !l.unsaved {
		return nil
	}
	data, err := json.Marshal(ledgerFile{fileVersion, l.all()})
	if err == nil {
		err = vfs.WriteFile(vfs.Disk, l.path, data)
	}
	l.unsaved = err != nil
	return err
}

// all returns copies, the newest first.
func (l *ledger) all() []alert {
	all := make([]alert, 0, len(l.alerts))
	for _, key := range slices.Sorted(maps.Keys(l.alerts)) {
		all = append(all, *l.alerts[key])
	}
	slices.SortStableFunc(all, func(a, b alert) int { return cmp.Or(b.Since.Compare(a.Since), strings.Compare(a.Name, b.Name)) })
	return all
}

func (l *ledger) firing() []alert {
	return slices.DeleteFunc(l.all(), func(a alert) bool { return !a.Resolved.IsZero() })
}

// subjects returns the tags of one rule's firing alerts.
func (l *ledger) subjects(rule string) (tags []map[string]string) {
	for _, a := range l.alerts {
		if a.Name == rule && a.Resolved.IsZero() {
			tags = append(tags, a.Tags)
		}
	}
	return tags
}

// update fires what was found and, if that is complete, resolves the rest. It
// reports whether there was room for all.
func (l *ledger) update(r rule, found findings, now time.Time, complete bool) (room bool) {
	over, fresh := map[string]bool{}, []*alert(nil)
	for _, e := range found.over {
		a := &alert{Name: r.name, Tags: e.tags, Labels: maps.Clone(r.labels), Summary: e.summary, Value: e.value, Limit: e.limit, Since: now}
		maps.Copy(a.Labels, e.tags)
		key := a.key()
		over[key] = true
		if old := l.alerts[key]; old == nil || !old.Resolved.IsZero() {
			fresh = append(fresh, a)
		} else {
			old.Summary, old.Value, old.Limit = a.Summary, a.Value, a.Limit
		}
	}
	if complete && len(over) <= maxPerRule {
		l.resolve(now, func(a *alert) bool { return a.Name == r.name && !over[a.key()] })
	}
	free := max(0, maxPerRule-len(l.subjects(r.name)))
	for _, a := range fresh[:min(free, len(fresh))] {
		l.alerts[a.key()] = a
		l.changed("alert fires", a)
	}
	return len(fresh) <= free
}

// resolveOrphans ends the alerts of rules that have left the configuration.
func (l *ledger) resolveOrphans(rules []rule, now time.Time) {
	l.resolve(now, func(a *alert) bool { return !slices.ContainsFunc(rules, func(r rule) bool { return r.name == a.Name }) })
}

func (l *ledger) resolve(now time.Time, ended func(*alert) bool) {
	for _, a := range l.alerts {
		if a.Resolved.IsZero() && ended(a) {
			a.Resolved = now
			l.changed("alert resolved", a)
		}
	}
}

func (l *ledger) changed(message string, a *alert) {
	l.revision++
	l.unsaved = true
	l.log.Info(message, "rule", a.Name, "summary", a.Summary)
}

// forget drops the alerts that were resolved before t.
func (l *ledger) forget(t time.Time) {
	before := len(l.alerts)
	maps.DeleteFunc(l.alerts, func(_ string, a *alert) bool { return !a.Resolved.IsZero() && a.Resolved.Before(t) })
	l.unsaved = l.unsaved || len(l.alerts) < before
}
