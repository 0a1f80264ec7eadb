package services

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// Checkout returns the root of the source tree that this package was built from.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Classpath returns the Java class path for maven/<name>.xml. Maven runs once for each content of
// that file, however many processes ask; the jars stay in the checkout's .cache.
func Classpath(ctx context.Context, name string) (string, error) {
	pom := filepath.Join(Checkout(), "internal", "services", "maven", name+".xml")
	content, err := os.ReadFile(pom)
	if err != nil {
		return "", fmt.Errorf("services need their checkout, and a build without -trimpath: %w", err)
	}
	cache := filepath.Join(Checkout(), ".cache", "jars")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for another download of jars: %w", err)
	}
	defer func() { _ = lock.Close() }()

	sum := sha256.Sum256(content)
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", name, sum[:6]))
	if _, err := os.Stat(dir); err != nil {
		if err := download(ctx, pom, dir); err != nil {
			return "", fmt.Errorf("resolve %s with Maven: %w", name, err)
		}
	}
	return filepath.Join(dir, "*"), nil
}

// download makes dir appear whole or not at all.
func download(ctx context.Context, pom, dir string) error {
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	out, err := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+partial).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.Rename(partial, dir)
}
