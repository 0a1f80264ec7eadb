package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

const (
	releaseModule = "github.com/hicam/hicam"
	releaseTag    = "v0.999.0"
)

// A release is the working tree as the one tagged commit of a repository of its own, so the
// checkout's history, which may be shallow or missing, does not matter.
type release struct {
	repo string
	// asUser makes Go fetch the module from repo, and its dependencies from the user's module
	// cache, into a cache that ends with the test.
	asUser []string
}

func newRelease(t *testing.T) release {
	dir := t.TempDir()
	repo, gitConfig := filepath.Join(dir, "hicam.git"), filepath.Join(dir, "gitconfig")
	settings := fmt.Sprintf("[user]\nname = test\nemail = test@example.com\n[url %q]\ninsteadOf = https://%s\n", "file://"+repo, releaseModule)
	if err := os.WriteFile(gitConfig, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	git := []string{"GIT_CONFIG_GLOBAL=" + gitConfig, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	releaseRun(t, dir, git, "git", "init", "--quiet", "--bare", repo)
	for _, args := range [][]string{{"add", "."}, {"commit", "--quiet", "--message", "Release"}, {"tag", releaseTag}} {
		releaseRun(t, services.Checkout(), git, "git", append([]string{"--git-dir", repo, "--work-tree", "."}, args...)...)
	}

	// A build fetches only the go.mod files that it needs, and an install wants them all.
	releaseRun(t, services.Checkout(), nil, "go", "mod", "graph")
	releaseRun(t, services.Checkout(), nil, "go", "list", "-deps", "./cmd/hicam", "./fsclient")
	cache := strings.TrimSpace(releaseRun(t, dir, nil, "go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		if left, _ := fs.Glob(os.DirFS(cache), "cache/download/"+releaseModule+"/@v/"+releaseTag+"*"); len(left) > 0 {
			t.Errorf("the test's version is in the user's module cache, %s: %v", cache, left)
		}
	})
	// With -trimpath, as in make dist, packages compile once wherever their sources are.
	return release{repo, append(git, "GOFLAGS=-modcacherw -trimpath", "GOMODCACHE="+filepath.Join(dir, "modules"),
		"GOPROXY=file://"+filepath.Join(cache, "cache", "download"), "GONOPROXY="+releaseModule, "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local",
		"PATH="+filepath.Join(strings.TrimSpace(releaseRun(t, services.Checkout(), nil, "go", "env", "GOROOT")), "bin")+":"+os.Getenv("PATH"))}
}

// releaseRun returns a command's standard output. It is the PATH in env that finds the program.
func releaseRun(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "env", append([]string{program}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	for _, variable := range os.Environ() {
		// A hook's GIT_INDEX_FILE or GIT_DIR would lead to the checkout's repository.
		if !strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "MAKEFLAGS=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func TestAReleaseWorksOutsideTheCheckout(t *testing.T) {
	r := newRelease(t)

	t.Run("archive", func(t *testing.T) {
		dir := r.unpackedArchive(t)
		s := runMainJob(t, filepath.Join(dir, "hicam"))
		classpath := compileJava(t, filepath.Join(dir, "hicam.jar"), "testdata/dist/Send.java")
		if got := releaseRun(t, t.TempDir(), nil, "java", "-XX:TieredStopAtLevel=1", "-cp", classpath, "Send", s.URL); got != releaseTag+"\n" {
			t.Errorf("the jar's version is %q", got)
		}
		awaitReleaseRows(t, s, "/v1/sum?name=fs.bytes&by=app", "[{map[app:curl] 300} {map[app:java] 7}]")
	})

	t.Run("go install and go get", func(t *testing.T) {
		bin := t.TempDir()
		releaseRun(t, bin, append(r.asUser, "GOBIN="+bin), "go", "install", "-ldflags=-s", releaseModule+"/cmd/hicam@latest")
		s := runMainJob(t, filepath.Join(bin, "hicam"))

		module := t.TempDir()
		if err := os.CopyFS(module, os.DirFS("testdata/dist/client")); err != nil {
			t.Fatal(err)
		}
		for _, args := range [][]string{{"mod", "init", "example.com/client"}, {"get", releaseModule + "@" + releaseTag}, {"build", "-mod=mod", "-ldflags=-s"}} {
			releaseRun(t, module, append(r.asUser, "CGO_ENABLED=0"), "go", args...)
		}
		if got := releaseRun(t, module, nil, "./client", s.URL); got != "2\n" {
			t.Errorf("the client counts %q users", got)
		}
		awaitReleaseRows(t, s, "/v1/sum?name=fs.bytes&by=app", "[{map[app:curl] 300} {map[app:go] 11}]")
		awaitReleaseRows(t, s, "/v1/distinct?name=users&from=-2d", "[{map[] 4}]")
	})
}

// unpackedArchive runs make dist in a clone, which is gone when it returns.
func (r release) unpackedArchive(t *testing.T) string {
	clone, dir := t.TempDir(), t.TempDir()
	releaseRun(t, clone, r.asUser, "git", "clone", "--quiet", r.repo, ".")
	// Git ignores this file, as any other would make the version +dirty.
	const stray = "k8s/overlays/example/private.pprof"
	if err := os.WriteFile(filepath.Join(clone, stray), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	// Even a build of a tagged checkout notes its version in the module cache.
	releaseRun(t, clone, r.asUser, "make", "dist")

	name := fmt.Sprintf("hicam-%s-%s-%s", releaseTag, runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(clone, "dist", name+".tar.gz")
	if got, want := releaseFile(t, archive+".sha256"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(releaseFile(t, archive))), name); got != want {
		t.Errorf("the checksum file has %q, want %q", got, want)
	}
	releaseRun(t, dir, nil, "tar", "-xzf", archive)
	dir = filepath.Join(dir, name)
	for file := range strings.FieldsFuncSeq(releaseRun(t, clone, nil, "git", "ls-files", "-z", "README.md", "docs", "integrations", "k8s"), func(c rune) bool { return c == 0 }) {
		if releaseFile(t, filepath.Join(dir, file)) != releaseFile(t, filepath.Join(clone, file)) {
			t.Errorf("%s differs in the archive", file)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, stray)); err == nil {
		t.Errorf("the archive has %s, which Git does not track", stray)
	}
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	return dir
}

func releaseFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// runMainJob leaves a server running that has 300 bytes of the app curl, and the users ann, bob and cy.
func runMainJob(t *testing.T, binary string) *server {
	if got := releaseRun(t, t.TempDir(), nil, binary, "version"); !strings.HasPrefix(got, "hicam "+releaseTag+", built with "+runtime.Version()) {
		t.Errorf("hicam version prints %q", got)
	}
	s := startServerFrom(t, binary, t.TempDir(), "--flush-interval", "100ms")
	for i, user := range []string{"bob", "cy"} {
		if status, body := s.Post(`{"tags": {"app": "curl", "container": "c%d"}, "counters": [{"name": "fs.bytes", "value": %d}],
			"sets": [{"name": "users", "members": ["ann", %q]}]}`, i, 100*(i+1), user); status != http.StatusOK {
			t.Fatal(status, body)
		}
	}
	awaitReleaseRows(t, s, "/v1/sum?name=fs.bytes&by=app", "[{map[app:curl] 300}]")
	awaitReleaseRows(t, s, "/v1/distinct?name=users&from=-2d", "[{map[] 3}]")

	// The dashboard's own tests run these same bytes in a browser.
	sources := filepath.Join(services.Checkout(), "query", "internal")
	served := map[string]string{"/": "dashboard/assets/index.html", "/v1/openapi.yaml": "api/openapi.yaml"}
	if err := fs.WalkDir(os.DirFS(filepath.Join(sources, "dashboard")), "assets", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(d.Name(), ".") {
			served["/"+path] = "dashboard/" + path
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for route, file := range served {
		if status, body := s.Get(route); status != http.StatusOK || body != releaseFile(t, filepath.Join(sources, file)) {
			t.Errorf("%s is not %s: %d %.100s", route, file, status, body)
		}
	}
	return s
}

func awaitReleaseRows(t *testing.T, s *server, question, want string) {
	t.Helper()
	eventually(t, question+" to give "+want, func() bool {
		var reply struct {
			Rows []struct {
				Tags  map[string]string
				Value int64
			}
		}
		_, body := s.Get(question)
		return json.Unmarshal([]byte(body), &reply) == nil && fmt.Sprint(reply.Rows) == want
	})
}
