package idfile

import (
	"strings"
	"testing"
)

func TestQuoteCutsBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"a\n\xff":                     `"a\n\xff"`,
		"a" + strings.Repeat("é", 59): `"a` + strings.Repeat("é", 59) + `"`,
		"a" + strings.Repeat("é", 60): `"a` + strings.Repeat("é", 59) + `"...`,
	} {
		if got := quote(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
