package config

import (
	"time"
	_ "time/tzdata" // a container may have no zoneinfo
)

// Calendar says where days begin.
type Calendar struct {
	TimeZone string `yaml:"time_zone"`

	location *time.Location
}

// Location returns the configured time zone, or UTC.
func (c *Calendar) Location() *time.Location {
	if c.location == nil {
		return time.UTC
	}
	return c.location
}

func (k *checker) calendar(c *Calendar) {
	var err error
	if c.location, err = time.LoadLocation(c.TimeZone); err != nil || c.TimeZone == "Local" {
		k.report(place{"time_zone"}, "%q is not a time zone such as UTC or America/Los_Angeles", c.TimeZone)
	}
}
