package store

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/config"
	"github.com/hicam/hicam/wire"
)

// numbered returns the events of a commit, some of which are due to be rolled up.
func numbered(n int) (events []wire.Event) {
	for i := range 20 {
		events = append(events, counter(noon.AddDate(0, 0, -50*(i%2)), int64(n*i), "app", fmt.Sprint("app", n), "op", fmt.Sprint(i%3)))
	}
	return events
}

func commitNumber(checkpoint []byte) int {
	n, _ := strconv.Atoi(string(checkpoint)) // 0 at first
	return n
}

// checkNumbered returns the events of the commits up to the checkpoint, which must be all that the store has.
func checkNumbered(t *testing.T, f *fixture) (events []wire.Event) {
	t.Helper()
	for n := range commitNumber(f.Checkpoint()) {
		events = append(events, numbered(n+1)...)
	}
	q := whole(Question{Without: true})
	checkAnswer(t, q, f.ask(q), events, time.UTC, false)
	return events
}

const childDir = "HICAM_TEST_STORE_DIR"

func archiveIn(dir string) string {
	return fmt.Sprintf("archive: {dir: %q}", filepath.Join(dir, "archive"))
}

// runChild commits, archives and rolls up until it is killed, if this process is a test's child.
func runChild() {
	dir := os.Getenv(childDir)
	if dir == "" {
		return
	}
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	c, err := config.Parse("test.yaml", []byte(archiveIn(dir)))
	check(err)
	c.Archive.Every = 0
	s, err := Open(Options{Dir: filepath.Join(dir, "store"), Config: func() *config.Config { return c }, Now: func() time.Time { return noon }})
	check(err)
	_, err = s.db.sql.Exec("SET GLOBAL wal_autocheckpoint = '40KB'")
	check(err)
	go func() {
		for {
			check(s.tend(context.Background()))
		}
	}()
	for n := commitNumber(s.Checkpoint()) + 1; ; n++ {
		check(s.Commit(context.Background(), numbered(n), []byte(strconv.Itoa(n))))
		_, err := fmt.Println(n) // ends it, should the parent be gone
		check(err)
	}
}

func TestKill9(t *testing.T) {
	dir, acknowledged := t.TempDir(), 0
	for _, commits := range []int{1, 7, 25, 3, 30} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if n := commitNumber(lines.Bytes()); n <= acknowledged {
				t.Errorf("commit %d was lost, after it had been acknowledged", n)
			}
			acknowledged = commitNumber(lines.Bytes())
			if commits--; commits == 0 {
				time.Sleep(time.Duration(acknowledged%8) * time.Millisecond) // to land in different parts of a commit
				must(t, child.Process.Kill())
			}
		}
		wantError(t, child.Wait(), "killed")
	}
	f := openFixture(t, filepath.Join(dir, "store"), archiveIn(dir), MinMemoryBytes, noon)
	if n := commitNumber(f.Checkpoint()); n < acknowledged {
		t.Errorf("the checkpoint is %d, and %d was acknowledged", n, acknowledged)
	}
	if valueOf(f.metrics.damage) > 0 {
		t.Error("a kill was taken for damage")
	}
	f.wait(time.Hour)
	checkParquet(t, filepath.Join(dir, "archive"), checkNumbered(t, f))
}

func TestBackupWhileCommitting(t *testing.T) {
	f := newFixture(t, "")
	must(t, f.Commit(t.Context(), numbered(1), []byte("1")))
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 2; ctx.Err() == nil; n++ {
			if err := f.Commit(t.Context(), numbered(n), []byte(strconv.Itoa(n))); err != nil {
				t.Error(err)
			}
			if err := f.tend(t.Context()); err != nil {
				t.Error(err)
			}
		}
	})
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	for _, dir := range dirs {
		if err := f.Backup(t.Context(), dir); err != nil {
			t.Error(err)
		}
	}
	stop()
	writer.Wait()
	for _, dir := range dirs {
		checkNumbered(t, openFixture(t, dir, "", MinMemoryBytes, noon))
	}
	wantError(t, f.Backup(t.Context(), dirs[0]), "is not empty")
}

// DuckDB gives up a database when it cannot empty its log, as on a full disk. The commit is durable by then.
func TestAFailureAfterACommitCountsOnce(t *testing.T) {
	f := newFixture(t, "")
	f.wait(0)
	_, err := f.db.sql.Exec("SET GLOBAL wal_autocheckpoint = '1KB'; SET GLOBAL debug_checkpoint_abort = 'before_header'")
	must(t, err)
	for n := 1; n <= 2; n++ {
		must(t, f.Commit(t.Context(), numbered(n), []byte(strconv.Itoa(n))))
	}
	if n := valueOf(f.metrics.failures.WithLabelValues("commit")); n != 1 {
		t.Errorf("%v commits failed", n)
	}
	checkNumbered(t, f)
}
