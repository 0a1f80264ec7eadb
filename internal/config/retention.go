package config

import (
	"path/filepath"
	"strings"
	"time"
)

// Storage says how long the query role keeps things, and what a question may cost.
type Storage struct {
	Retention Retention   `yaml:"retention"`
	Archive   Archive     `yaml:"archive"`
	Query     QueryLimits `yaml:"query"`
}

// Retention says how long things are kept. Each length is an age, counted from now.
type Retention struct {
	Windows Duration `yaml:"windows"` // older windows are rolled up to hours
	Hours   Duration `yaml:"hours"`   // older hours are rolled up to days
	Days    Duration `yaml:"days"`    // older days are deleted
	Sets    Duration `yaml:"sets"`
}

// Archive says where and how often rows are written out as Parquet.
type Archive struct {
	Dir   string   `yaml:"dir"` // no archive if empty
	Every Duration `yaml:"every"`
}

// QueryLimits bound one question.
type QueryLimits struct {
	Timeout  Duration `yaml:"timeout"`
	MaxRows  int      `yaml:"max_rows"`
	MaxSteps int      `yaml:"max_steps"`
}

var defaultStorage = Storage{
	Retention: Retention{Windows: 3 * Day, Hours: 45 * Day, Days: 400 * Day, Sets: 830 * Day},
	Archive:   Archive{Every: Duration(time.Hour)},
	Query:     QueryLimits{Timeout: Duration(30 * time.Second), MaxRows: 100_000, MaxSteps: 11_000},
}

func (k *checker) storage(s *Storage) {
	k.retention(place{"retention"}, &s.Retention)
	k.archive(place{"archive"}, &s.Archive)
	if s.Query.Timeout <= 0 || s.Query.MaxRows <= 0 || s.Query.MaxSteps <= 0 {
		k.report(place{"query"}, "each limit must be more than 0")
	}
}

func (k *checker) retention(p place, r *Retention) {
	// "3m", meant as months, must not delete anything.
	if r.Sets < Day {
		k.report(p.then("sets"), "%v is less than a day", r.Sets)
	}
	if r.Days < Day {
		k.report(p.then("days"), "%v is less than a day", r.Days)
		return
	}
	if r.Windows < Duration(time.Hour) {
		k.report(p.then("windows"), "%v is less than an hour", r.Windows)
	}
	if r.Hours < Duration(time.Hour) {
		k.report(p.then("hours"), "%v is less than an hour", r.Hours)
		return
	}
	// A default gives way to what is written.
	written := func(key string) bool { node, _ := k.find(p.then(key)); return node != nil }
	if !written("hours") {
		if written("windows") {
			r.Hours = max(r.Hours, r.Windows)
		}
		r.Hours = min(r.Hours, r.Days)
	}
	if !written("windows") {
		r.Windows = min(r.Windows, r.Hours)
	}
	switch {
	case r.Hours > r.Days:
		k.report(p.then("hours"), "%v is longer than retention.days, which is %v", r.Hours, r.Days)
	case r.Windows > r.Days:
		k.report(p.then("windows"), "%v is longer than retention.days, which is %v", r.Windows, r.Days)
	case r.Windows > r.Hours:
		k.report(p.then("windows"), "%v is longer than retention.hours, which is %v", r.Windows, r.Hours)
	}
}

func (k *checker) archive(p place, a *Archive) {
	node, _ := k.find(p)
	switch {
	case a.Dir == "" && node != nil && len(node.Content) > 0:
		k.report(p.then("dir"), "the directory is missing")
	case strings.Contains(a.Dir, "://"):
		k.report(p.then("dir"), "%q is a URL; give a local or mounted directory", a.Dir)
	case a.Dir != "" && !filepath.IsAbs(a.Dir):
		k.report(p.then("dir"), "%q is not an absolute path", a.Dir)
	}
	if a.Every < Duration(time.Second) {
		k.report(p.then("every"), "%v is less than a second", a.Every)
	}
}
