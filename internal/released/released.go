// Package released lets tests hold HiCam to what it has promised. The files in testdata list the Go
// API, the flags and the routes, one entry a line. A line may be added, but never changed or removed.
package released

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new entries to the listings in internal/released/testdata")

// Check fails unless the entries are those that the file lists. With -update it adds the new ones,
// and still fails for any that are gone.
func Check(t testing.TB, file string, entries []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, entry := range missing(listed, entries) {
		t.Errorf("released, and now changed or gone: %s", entry)
	}
	added := missing(entries, listed)
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(listed, added...))))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, entry := range added {
		t.Errorf("new, and a promise for good; if it is meant as one, run this test with -update: %s", entry)
	}
}

func missing(entries, from []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return slices.Contains(from, entry) })
}
