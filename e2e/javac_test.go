package e2e

import (
	"os"
	"os/exec"
	"testing"
)

// compileJava compiles sources under testdata as the jar's are: any warning fails. It returns the
// class path with their classes in front.
func compileJava(t testing.TB, classpath string, sources ...string) string {
	t.Helper()
	classes := t.TempDir()
	// The two lints left out speak of others' jars, not of our code.
	options := []string{"-J-XX:TieredStopAtLevel=1", "-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-encoding", "UTF-8", "-cp", classpath, "-d", classes}
	if out, err := exec.CommandContext(t.Context(), "javac", append(options, sources...)...).CombinedOutput(); err != nil {
		t.Fatalf("compile %v: %v\n%s", sources, err, out)
	}
	return classes + string(os.PathListSeparator) + classpath
}
