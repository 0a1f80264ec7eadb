package query

import (
	"time"

	"github.com/hicam/hicam/internal/config"
)

// Config is what a Service takes from the configuration: the time zone, retention, limits on
// questions, prices, quotas and alerts. It never changes.
type Config struct{ settings *config.Config }

// ParseConfig reads a configuration in YAML; no data gives the defaults. An error starts with name,
// such as the file's, and the number of the line.
func ParseConfig(name string, data []byte) (*Config, error) {
	settings, err := config.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return &Config{settings}, nil
}

// Location returns the time zone in which days begin.
func (c *Config) Location() *time.Location { return c.settings.Location() }

// SetConfig applies another configuration from now on, or the defaults if nil.
func (s *Service) SetConfig(c *Config) {
	if c == nil {
		c, _ = ParseConfig("", nil) // no data has no mistakes
	}
	s.config.Store(c.settings)
}

func (s *Service) settings() *config.Config { return s.config.Load() }
