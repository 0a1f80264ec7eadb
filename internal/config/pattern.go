package config

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// Match reports whether text fits pattern, in which * stands for any text and
// every other character for itself.
func Match(pattern string, text []byte) bool {
	part, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == string(text)
	}
	text, ok := bytes.CutPrefix(text, []byte(part))
	for ok {
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return bytes.HasSuffix(text, []byte(part))
		}
		_, text, ok = bytes.Cut(text, []byte(part))
	}
	return false
}

// Patterns looks text up in a map whose keys may be patterns.
type Patterns struct {
	values map[string][]byte
	wild   []string // longest first
}

// NewPatterns prepares m for look-ups.
func NewPatterns(m map[string]string) Patterns {
	p := Patterns{values: bytesOf(m)}
	for key := range m {
		if strings.Contains(key, "*") {
			p.wild = append(p.wild, key)
		}
	}
	slices.SortFunc(p.wild, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return p
}

// Empty reports whether nothing can match.
func (p Patterns) Empty() bool { return len(p.values) == 0 }

// Lookup returns the value for text itself, else for the longest pattern that
// fits it, else nil.
func (p Patterns) Lookup(text []byte) []byte {
	if value, ok := p.values[string(text)]; ok {
		return value
	}
	for _, pattern := range p.wild {
		if Match(pattern, text) {
			return p.values[pattern]
		}
	}
	return nil
}

// Prefixes looks a path up in a map whose keys are prefixes of paths.
type Prefixes struct {
	values  map[string][]byte
	lengths []int // of the keys, descending
}

// NewPrefixes prepares m for look-ups.
func NewPrefixes(m map[string]string) Prefixes {
	p := Prefixes{values: map[string][]byte{}}
	for prefix, value := range m {
		p.values[prefix] = []byte(value)
		// "gs://lake/" is meant to cover the path "gs://lake" too.
		if dir := strings.TrimSuffix(prefix, "/"); m[dir] == "" {
			p.values[dir] = []byte(value)
		}
	}
	for prefix := range p.values {
		p.lengths = append(p.lengths, len(prefix))
	}
	slices.SortFunc(p.lengths, func(a, b int) int { return b - a })
	p.lengths = slices.Compact(p.lengths)
	return p
}

// Empty reports whether nothing can match.
func (p Prefixes) Empty() bool { return len(p.values) == 0 }

// Lookup returns the value for path's longest prefix, or nil. A prefix ends at
// a slash or a port: hdfs://nn1 covers hdfs://nn1:8020/a and not hdfs://nn10/a.
func (p Prefixes) Lookup(path []byte) []byte {
	for _, n := range p.lengths {
		if n == len(path) || n < len(path) && (path[n] == '/' || path[n] == ':' || n > 0 && path[n-1] == '/') {
			if value, ok := p.values[string(path[:n])]; ok {
				return value
			}
		}
	}
	return nil
}

func bytesOf(m map[string]string) map[string][]byte {
	out := make(map[string][]byte, len(m))
	for key, value := range m {
		out[key] = []byte(value)
	}
	return out
}
