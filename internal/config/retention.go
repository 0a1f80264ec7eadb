package config

import "time"

// Storage says how long the query role keeps things, and what a question may cost.
type Storage struct {
	Retention Retention   `yaml:"retention"`
	Query     QueryLimits `yaml:"query"`
}

// Retention says how long things are kept.
type Retention struct {
	Sets Duration `yaml:"sets"`
}

// QueryLimits bound one question.
type QueryLimits struct {
	Timeout  Duration `yaml:"timeout"`
	MaxRows  int      `yaml:"max_rows"`
	MaxSteps int      `yaml:"max_steps"`
}

var defaultStorage = Storage{
	Retention: Retention{Sets: 830 * Day},
	Query:     QueryLimits{Timeout: Duration(30 * time.Second), MaxRows: 100_000, MaxSteps: 11_000},
}

func (k *checker) storage(s *Storage) {
	if s.Retention.Sets < Day {
		k.report(place{"retention", "sets"}, "%v is less than a day", s.Retention.Sets)
	}
	if s.Query.Timeout <= 0 || s.Query.MaxRows <= 0 || s.Query.MaxSteps <= 0 {
		k.report(place{"query"}, "each limit must be more than 0")
	}
}
