package distinct

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

// buildState makes set.clickhouse in dir from lines of text, and returns it in hexadecimal.
func buildState(t *testing.T, dir string, ids bitmapagg.IDType, lines string) (string, error) {
	t.Helper()
	in, out, temp := filepath.Join(dir, "ids.txt"), filepath.Join(dir, "set.clickhouse"), t.TempDir()
	if err := os.WriteFile(in, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	job := Job{Files: []string{in}, Options: setfile.Options{Type: ids, TempDir: temp, MemoryBytes: 64 << 20}, Stdout: io.Discard, Stderr: io.Discard}
	if err := job.Combine(t.Context(), Union, Output{Path: out}); err != nil {
		return "", err
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left in the temporary directory: %v, %v", left, err)
	}
	state, err := os.ReadFile(out)
	return fmt.Sprintf("%X", state), err
}

func TestAClickHouseStateHasTheBytesOfClickHouseAndReplacesAnother(t *testing.T) {
	// ClickHouse 26.11: SELECT hex(groupBitmapState(number)) FROM numbers(40)
	const fortyIDs = "011B0100000000000000000000003B3000000100002700010000002700"
	var forty strings.Builder
	for id := range 40 {
		fmt.Fprintln(&forty, id)
	}
	dir := t.TempDir()
	for _, c := range [][2]string{{forty.String(), fortyIDs}, {"", "01080000000000000000"}, {forty.String(), fortyIDs}} {
		if got, err := buildState(t, dir, bitmapagg.Integer, c[0]); got != c[1] || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, c[1])
		}
	}
}

func TestAClickHouseStateTakesOnlyIntegers(t *testing.T) {
	for ids, want := range map[bitmapagg.IDType]string{bitmapagg.Hash64: "these are hash64", bitmapagg.UUID: "cannot hold uuid"} {
		if _, err := buildState(t, t.TempDir(), ids, strings.Repeat("1", 32)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", ids, err, want)
		}
	}
}

func TestOtherFilesAreNotTakenForClickHouseStates(t *testing.T) {
	for _, head := range []string{"", "\x01", "\x01\x08ids of users", "\x01" + strings.Repeat("\xff", 20), "1\n2\n"} {
		if startsClickHouse([]byte(head)) {
			t.Errorf("%q would be replaced", head)
		}
	}
}
