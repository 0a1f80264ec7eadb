// Package config reads the YAML file that --config names.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Version is the version of the file's format.
const Version = 1

// Config is the file's content. docs/configuration.md describes each setting.
type Config struct {
	Version         int               `yaml:"version"`
	Rules           []*Rule           `yaml:"rules"`
	Sets            map[string]string `yaml:"sets"` // name → id type
	Zones           Zones             `yaml:"zones"`
	Owners          Owners            `yaml:"owners"`
	MaxSeriesPerApp int               `yaml:"max_series_per_app"`

	Calendar `yaml:",inline"`
	Storage  `yaml:",inline"`
	Billing  `yaml:",inline"`
	Alerting `yaml:",inline"`
}

// Rule turns the metrics that it matches into one output each.
type Rule struct {
	Match    string   `yaml:"match"`
	By       []string `yaml:"by"`
	Without  []string `yaml:"without"`
	As       string   `yaml:"as"`
	Distinct string   `yaml:"distinct"`
}

// Zones says where hosts and paths are.
type Zones struct {
	Hosts map[string]string `yaml:"hosts"` // pattern → zone
	Paths map[string]string `yaml:"paths"` // prefix → zone
}

// Owners says who pays for users and apps.
type Owners struct {
	Users map[string]string `yaml:"users"` // pattern → owner
	Apps  map[string]string `yaml:"apps"`
}

// Parse reads and checks a configuration; no data gives the defaults. An error
// has a line for each problem, which starts with name and the line's number.
func Parse(name string, data []byte) (*Config, error) {
	c := &Config{Version: Version, MaxSeriesPerApp: 100_000, Storage: defaultStorage}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return nil, reword(name, err)
	}
	for {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, reword(name, err)
		} else if next.Content[0].Tag != "!!null" {
			return nil, fmt.Errorf("%s: line %d: a second YAML document starts here; put all settings in one", name, next.Line)
		}
	}
	k := checker{file: name}
	if err := yaml.Unmarshal(data, &k.root); err != nil {
		return nil, reword(name, err)
	}
	k.config(c)
	if err := errors.Join(k.problems...); err != nil {
		return nil, err
	}
	return c, nil
}

// The YAML library speaks of Go's types, which mean nothing to the file's author.
var rewordings = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`field (.*) not found in type \S+$`), `unknown setting "$1"`},
	{regexp.MustCompile(`cannot unmarshal .* into \[\].*$`), `expected a list, such as [a, b]`},
	{regexp.MustCompile(`cannot unmarshal .* into (map\[|config\.).*$`), `expected settings of the form "key: value"`},
	{regexp.MustCompile(`cannot unmarshal .* into string$`), `expected a single value`},
	{regexp.MustCompile(`cannot unmarshal .* into int$`), `expected a whole number`},
	{regexp.MustCompile(`(unknown anchor .*|did not find expected alphabetic or numeric character)$`), `$1; put quotes around a value that starts with *`},
	{regexp.MustCompile(`found character that cannot start any token$`), `$0; indent with spaces, not tabs, and quote a value that starts with @, % or a backtick`},
}

func reword(name string, err error) error {
	messages := []string{strings.TrimPrefix(err.Error(), "yaml: ")}
	if e, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = e.Errors
	}
	var problems []error
	for _, m := range messages {
		for _, r := range rewordings {
			m = r.from.ReplaceAllString(m, r.to)
		}
		problems = append(problems, fmt.Errorf("%s: %s", name, m))
	}
	return errors.Join(problems...)
}
