package released

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format+"\n", args...) }

func TestAListingOnlyGrows(t *testing.T) {
	defer func(was bool) { *update = was }(*update)
	for _, tc := range []struct {
		entries   string
		update    bool
		complaint string
		after     string
	}{
		{"c a", false, "", "a\nc\n"},
		{"a", false, "gone: c", "a\nc\n"},
		{"a b c", false, "-update: b", "a\nc\n"},
		{"a b c", true, "", "a\nb\nc\n"},
		{"a b", true, "gone: c", "a\nb\nc\n"},
	} {
		file := filepath.Join(t.TempDir(), "listing")
		if err := os.WriteFile(file, []byte("a\nc\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		*update = tc.update
		got := &complaints{TB: t}
		Check(got, file, strings.Fields(tc.entries))
		after, _ := os.ReadFile(file)
		if (got.text == "") != (tc.complaint == "") || !strings.Contains(got.text, tc.complaint) || string(after) != tc.after {
			t.Errorf("%+v: complained %q, and left %q", tc, got.text, after)
		}
	}
}
