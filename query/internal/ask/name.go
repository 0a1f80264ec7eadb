package ask

import "strings"

// MaxMetrics is the most metrics that a list shows, or that one question may be about.
const MaxMetrics = 20_000

// Loose returns a metric's name in lower case, with "_" for each character that is no ASCII
// letter or digit. The stores can look up the names that are alike in this way, which finds
// fs.bytes for PromQL's fs_bytes, and for a mistyped FS-Bytes.
func Loose(name string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9':
			return c
		case c >= 'A' && c <= 'Z':
			return c - 'A' + 'a'
		}
		return '_'
	}, name)
}
