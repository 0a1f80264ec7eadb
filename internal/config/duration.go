package config

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// Duration is a length of time as Prometheus writes it: 30s, 1h30m, 7d, 2y.
type Duration time.Duration

// Day is 24 hours.
const Day = Duration(24 * time.Hour)

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := model.ParseDuration(node.Value)
	if err != nil {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %q is not a length of time such as 30s, 12h or 90d", node.Line, node.Value)}}
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string { return model.Duration(d).String() }
