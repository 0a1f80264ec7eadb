package e2e

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// dockerfile returns the arguments of each instruction of one kind.
func dockerfile(instruction string) (args []string) {
	text, _ := os.ReadFile(filepath.Join(services.Checkout(), "Dockerfile")) // the build then finds no command
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, instruction+" "); ok {
			args = append(args, strings.TrimSpace(rest))
		}
	}
	return args
}

// imageBinaries runs the Dockerfile's build command, and returns the directory that stands for /out.
var imageBinaries = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(sharedDir, "image")
	for _, command := range dockerfile("RUN") {
		if strings.Contains(command, " /out/") {
			cmd := exec.Command("sh", "-c", strings.ReplaceAll(command, " /out/", ` "$0"/`), dir)
			cmd.Dir = services.Checkout()
			if out, err := cmd.CombinedOutput(); err != nil {
				return "", fmt.Errorf("%s: %w\n%s", command, err, out)
			}
			return dir, nil
		}
	}
	return "", errors.New("the Dockerfile builds nothing into /out")
})

func TestImageBinaryNeedsOnlyTheLibrariesOfItsBase(t *testing.T) {
	dir := orFail(imageBinaries())(t)
	c := newContainer(t, "version", nil)
	if out := c.exec("", slices.Concat(imageEntrypoint(), []string{"version"})...); !strings.HasPrefix(out, "hicam ") {
		t.Error(out)
	}
	goMod := orFail(os.ReadFile(filepath.Join(services.Checkout(), "go.mod")))(t)
	if version := regexp.MustCompile(`\ngo (1\.\d+)`).FindSubmatch(goMod)[1]; !strings.HasPrefix(dockerfile("FROM")[0], "golang:"+string(version)+"-") {
		t.Errorf("go.mod wants Go %s, and the Dockerfile has %s", version, dockerfile("FROM")[0])
	}
	if runtime.GOOS != "linux" {
		return // this binary is not the image's kind
	}
	binary := orFail(elf.Open(filepath.Join(dir, "hicam")))(t)
	defer func() { _ = binary.Close() }()
	for _, library := range orFail(binary.ImportedLibraries())(t) {
		if !regexp.MustCompile(`^(lib(c|m|dl|pthread|resolv|gcc_s|stdc\+\+)\.so|ld-linux)`).MatchString(library) {
			t.Errorf("debian:slim has no %s", library)
		}
	}
}

func imageEntrypoint() []string {
	return regexp.MustCompile(`[\w/-]+`).FindAllString(dockerfile("ENTRYPOINT")[0], -1)
}
