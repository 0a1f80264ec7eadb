package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// distinctShell runs scripts in a folder of its own, with hicam on the path.
type distinctShell struct {
	*testing.T
	dir string
}

func (s distinctShell) run(script string) (stdout, stderr string, status int) {
	s.Helper()
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(s.Context(), "sh", "-ec", script)
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(hicamBinary(s))+":"+os.Getenv("PATH"))
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

func (s distinctShell) want(script, stdout, inStderr string, status int) {
	s.Helper()
	out, errOut, got := s.run(script)
	if out != stdout || got != status || !strings.Contains(errOut, inStderr) || inStderr == "" && errOut != "" {
		s.Errorf("%s\n got %q, %q, status %d\nwant %q, %q, status %d", script, out, errOut, got, stdout, inStderr, status)
	}
}

func TestDistinctCommands(t *testing.T) {
	s := distinctShell{t, t.TempDir()}
	s.want(`seq 1 100 >a.txt; { echo 'n;User'; seq 51 200 | sed 's/^/x;/'; echo 'x;'; } | gzip >b.csv.gz`, "", "", 0)

	s.want(`hicam distinct count --column user lines:a.txt b.csv.gz`, "200\n", "b.csv.gz: skipped 1 blank value", 0)
	s.want(`HICAM_FORMAT=parquet HICAM_IDS=uuid hicam distinct count - <a.txt`, "100\n", "", 0)
	s.want(`hicam distinct build --ids integer -o a.set a.txt`, "100\n", "", 0)
	s.want(`cat b.csv.gz | hicam distinct build --ids integer --column user -o b.set -`, "150\n", "standard input: skipped", 0)
	s.want(`hicam distinct intersect a.txt b.set`, "50\n", "", 0)
	s.want(`seq 1 10 | hicam distinct diff -o new.set a.set b.set -`, "40\n", "", 0)
	s.want(`hicam distinct merge -o - a.set b.set | hicam distinct count -`, "200\n", "wrote 200 ids", 0)
	s.want(`hicam distinct merge -o all.roaring64 a.set b.set; hicam distinct diff all.roaring64 a.txt --ids integer`, "200\n100\n", "", 0)
	s.want(`hicam distinct inspect new.set a.txt | grep -E '^(format|ids|count)'`,
		"format: partial\nids: integer\ncount: 40\nformat: lines\nids: hash64\ncount: 100\n", "", 0)

	s.want(`hicam distinct contains 11 new.set`, "true\n", "", 0)
	s.want(`hicam distinct contains 10 new.set`, "false\n", "", 1)
	s.want(`hicam distinct contains 10 new.set a.txt`, "true\n", "", 0)
	s.want(`hicam distinct contains x new.set`, "", "not an integer", 2)
	s.want(`hicam distinct contains 1 absent.set`, "", "absent.set: no such file", 2)
	s.want(`hicam distinct contains 1`, "", "expected", 2)
	s.want(`hicam distinct contains --nonsense 1 new.set`, "", "unknown flag", 2)

	s.want(`hicam distinct count - csv:- <a.txt`, "", "only once", 1)
	s.want(`hicam distinct build -o a.csv a.txt`, "", "cannot be written as csv", 1)
	s.want(`hicam distinct build -o absent/a.set a.txt`, "", "cannot write absent/a.set", 1)
}

func TestDistinctTakesADirectoryAsOneSet(t *testing.T) {
	s := distinctShell{t, t.TempDir()}
	s.want(`mkdir -p mon/eu tue; seq 1 5 >mon/part-0; seq 6 10 >mon/eu/part-0; seq 4 7 >tue/part-0; seq 20 21 >tue/part-1
		echo done >mon/_SUCCESS; echo crc >mon/.part-0.crc`, "", "", 0)

	s.want(`hicam distinct count mon tue`, "12\n", "", 0)
	s.want(`hicam distinct intersect mon tue`, "4\n", "", 0)
	s.want(`hicam distinct diff mon tue`, "6\n", "", 0)
	s.want(`hicam distinct inspect mon | grep -E '^(directory|files|count)'`, "directory: mon\nfiles: 2\ncount: 10\n", "", 0)
	s.want(`echo Total | hicam distinct count --keep Total mon -`, "11\n", "", 0)
}

func TestDistinctReplacesAnInputOnlyWhenDone(t *testing.T) {
	s := distinctShell{t, t.TempDir()}
	s.want(`seq 1 100000 | hicam distinct build -o all.set -; ln -s all.set link.set`, "100000\n", "", 0)
	s.want(`echo new | hicam distinct merge -o link.set all.set -; test -L link.set`, "100001\n", "", 0)

	// Damage in the middle shows only once the output is partly written.
	set, err := os.ReadFile(filepath.Join(s.dir, "all.set"))
	if err != nil {
		t.Fatal(err)
	}
	set[len(set)*3/4] ^= 1
	if err := os.WriteFile(filepath.Join(s.dir, "bad.set"), set, 0o600); err != nil {
		t.Fatal(err)
	}
	s.want(`hicam distinct merge -o all.set all.set bad.set`, "", "bad.set: ", 1)
	s.want(`hicam distinct count all.set; ls -A`, "100001\nall.set\nbad.set\nlink.set\n", "", 0)
}

func TestDistinctOutputLosesNothing(t *testing.T) {
	s := distinctShell{t, t.TempDir()}
	s.want(`seq 3 >a.txt; seq 5 >b.txt; cp a.txt raw.roaring64; : >empty; ln -s absent.set dangling`, "", "", 0)

	s.want(`hicam distinct build -o a.txt b.txt`, "", "a.txt exists and is no partial", 1)
	s.want(`hicam distinct build -o a.txt a.txt`, "", "a.txt exists and is no partial", 1)
	s.want(`hicam distinct build -o raw.roaring64 b.txt`, "", "exists and is no partial", 1)
	s.want(`hicam distinct build -o dangling a.txt`, "", "a link to absent.set", 1)
	s.want(`hicam distinct diff -o '' b.txt a.txt`, "", "the name is empty", 80)
	s.want(`cat a.txt; cmp a.txt raw.roaring64; test -L dangling`, "1\n2\n3\n", "", 0)

	s.want(`hicam distinct build -o empty a.txt`, "3\n", "", 0)
	s.want(`hicam distinct build -o /dev/stdout a.txt | cmp - empty`, "", "wrote 3 ids", 0)
	s.want(`hicam distinct build -o /dev/stdout a.txt >out.set; cmp out.set empty`, "", "wrote 3 ids", 0)
	s.want(`for f in /dev/null a.txt b.txt; do hicam distinct build -o h.bin --output-format roaring64 $f; done`,
		"0\n3\n5\n", "read it with --ids hash64", 0)
	s.want(`hicam distinct contains 5 roaring64:h.bin`, "false\n", "if they are hashes, add --ids hash64", 1)
	s.want(`hicam distinct contains --ids hash64 5 roaring64:h.bin`, "true\n", "", 0)
	s.want(`printf 'a\nN/A\n' | hicam distinct count --null N/A -`, "1\n", "given with --null", 0)
}

func TestDistinctSpillsToTheSameSet(t *testing.T) {
	s := distinctShell{t, t.TempDir()}
	const n = 1_000_000
	s.want(fmt.Sprintf(`mkdir spill; seq %d >ids.txt
		hicam distinct build -o whole.set ids.txt
		hicam distinct build -o spilled.set --memory 2MiB --temp-dir spill ids.txt ids.txt
		cmp whole.set spilled.set; ls -A spill`, n), fmt.Sprintf("%d\n%d\n", n, n), "", 0)
	s.want(`seq -5 1500000 | hicam distinct build --ids integer -o n.set -
		TMPDIR=absent hicam distinct merge -o n.roaring64 --memory 2MiB --temp-dir spill n.set
		hicam distinct merge --ids integer -o back.set n.roaring64; cmp n.set back.set`, strings.Repeat("1500006\n", 3), "", 0)
	s.want(`TMPDIR=absent hicam distinct count --memory 2MiB ids.txt`, "", "absent", 1)
}
