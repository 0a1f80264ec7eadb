package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/hicam/hicam/internal/vfs"
	"github.com/hicam/hicam/internal/vfs/vfstest"
)

const lastCommit = 5

// commitRest makes the numbered commits that the store lacks, up to last.
func (f *fixture) commitRest(last int) {
	f.t.Helper()
	for n := commitNumber(f.Checkpoint()) + 1; n <= last; n++ {
		must(f.t, f.Commit(f.t.Context(), numbered(n), []byte(strconv.Itoa(n))))
	}
}

// withLog returns a store with one commit in its file, and the others and a roll-up in its log.
func withLog(t *testing.T) *fixture {
	f := newFixture(t, "")
	f.commitRest(1)
	f.reopen()
	f.stop()
	f.upkeep.Wait()
	f.commitRest(3)
	f.wait(0)
	f.commitRest(lastCommit)
	return f
}

// killed returns a copy of the files that a kill would now leave.
func (f *fixture) killed() string {
	dir := f.t.TempDir()
	must(f.t, os.CopyFS(dir, os.DirFS(f.dir)))
	return dir
}

// checkRecovery opens a damaged store, and returns the commit that it came back at.
func checkRecovery(t *testing.T, dir string) int {
	f := openFixture(t, dir, "", MinMemoryBytes, noon)
	recovered := commitNumber(f.Checkpoint())
	if recovered > 0 {
		checkNumbered(t, f)
	}
	if recovered < lastCommit && valueOf(f.metrics.damage) != 1 {
		t.Errorf("it went back to commit %d, and counted no damage", recovered)
	}
	f.commitRest(lastCommit + 1)
	f.stop()
	f.upkeep.Wait()
	again := openFixture(t, f.killed(), "", MinMemoryBytes, noon)
	if len(checkNumbered(t, again)) != (lastCommit+1)*len(numbered(1)) || valueOf(again.metrics.damage) > 0 {
		t.Errorf("after one more kill it is at commit %s", again.Checkpoint())
	}
	return recovered
}

func TestADamagedLogLeavesAnEarlierCommitWithItsCheckpoint(t *testing.T) {
	f, reached := withLog(t), map[int]bool{}
	for _, harm := range vfstest.Harms(rand.New(rand.NewPCG(13, 13)), 8) {
		t.Run(harm.Name, func(t *testing.T) {
			dir := f.killed()
			must(t, harm.Apply(vfs.Disk, filepath.Join(dir, walName)))
			reached[checkRecovery(t, dir)] = true
		})
	}
	if reached[0] || len(reached) < 3 {
		t.Errorf("what came before the damage was not kept: came back at commits %v", reached)
	}
}

func TestADamagedHeaderOfTheLogCostsNoMoreThanTheLog(t *testing.T) {
	f := withLog(t)
	for _, at := range []int{0, 5, 8, 15} { // a field's tag, the version, and the first entry's length
		t.Run(fmt.Sprint("byte ", at), func(t *testing.T) {
			path := filepath.Join(f.killed(), walName)
			data, err := os.ReadFile(path)
			must(t, err)
			data[at] ^= 1
			must(t, os.WriteFile(path, data, 0o600))
			if n := checkRecovery(t, filepath.Dir(path)); n < 1 {
				t.Errorf("came back at commit %d", n)
			}
		})
	}
}

func TestALogIsNotReplayedOnAFileThatHasItsCommits(t *testing.T) {
	f := withLog(t)
	_, err := f.db.sql.Exec("SET GLOBAL debug_checkpoint_abort = 'before_truncate'; CHECKPOINT hicam")
	wantError(t, err, "aborted before truncate")
	for eighths := range int64(7) {
		t.Run(fmt.Sprint(eighths+1, " eighths"), func(t *testing.T) {
			path := filepath.Join(f.killed(), walName)
			info, err := os.Stat(path)
			must(t, err)
			must(t, os.Truncate(path, info.Size()*(eighths+1)/8))
			if n := checkRecovery(t, filepath.Dir(path)); n != lastCommit {
				t.Errorf("came back at commit %d", n)
			}
		})
	}
}

func TestALogIsNotReplayedOnANewFile(t *testing.T) {
	dir := withLog(t).killed()
	must(t, os.Remove(filepath.Join(dir, fileName)))
	if n := checkRecovery(t, dir); n != 0 {
		t.Errorf("it claims commit %d, and the first is gone", n)
	}
}

func TestADamagedFileIsLeftAsItIs(t *testing.T) {
	f := withLog(t)
	o := f.options()
	o.Dir = f.killed()
	must(t, os.Truncate(filepath.Join(o.Dir, fileName), 20_000))
	size := fileBytes(o.Dir)
	_, err := Open(o)
	wantError(t, err, "restore a backup")
	if fileBytes(o.Dir) != size {
		t.Error("the files were changed")
	}
}

func TestARunningStoreDoesNotCommitOverALostLog(t *testing.T) {
	f := withLog(t)
	_, err := f.db.sql.Exec("SET GLOBAL debug_checkpoint_abort = 'before_header'; CHECKPOINT hicam") // DuckDB gives up, as on a full disk
	wantError(t, err, "aborted before header")
	must(t, os.Remove(filepath.Join(f.dir, walName)))
	for range 2 {
		wantError(t, f.Commit(t.Context(), numbered(lastCommit+1), []byte(strconv.Itoa(lastCommit+1))), "restart the server")
	}
	checkRecovery(t, f.killed())
}
