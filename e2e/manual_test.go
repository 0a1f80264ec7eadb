package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// manualPage is the README or a page under docs/. docs/contributing.md says what the tests hold it to.
type manualPage struct {
	path   string // from the checkout
	prose  string // all but the blocks
	blocks []manualBlock
}

type manualBlock struct{ language, text string }

var (
	manualFence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	manualSpan  = regexp.MustCompile("`([^`]+)`")
)

func readManual(t *testing.T) []manualPage {
	t.Helper()
	pages := []manualPage{readManualPage(t, "README.md")}
	for _, path := range checkoutFiles(t, "docs") {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, readManualPage(t, path))
		}
	}
	return pages
}

func readManualPage(t *testing.T, path string) manualPage {
	t.Helper()
	text := checkoutText(t, path)
	page := manualPage{path: path, prose: manualFence.ReplaceAllString(text, "")}
	for _, m := range manualFence.FindAllStringSubmatch(text, -1) {
		page.blocks = append(page.blocks, manualBlock{m[1], m[2]})
	}
	return page
}

// written returns the page's blocks in this language.
func (p manualPage) written(language string) (texts []string) {
	for _, block := range p.blocks {
		if block.language == language {
			texts = append(texts, block.text)
		}
	}
	return texts
}

// spans returns the code within the page's prose and tables.
func (p manualPage) spans() (spans []string) {
	for _, m := range manualSpan.FindAllStringSubmatch(p.prose, -1) {
		spans = append(spans, strings.NewReplacer("\n", " ", `\|`, "|").Replace(m[1]))
	}
	return spans
}

func checkoutText(t *testing.T, path string) string {
	t.Helper()
	return string(orFail(fs.ReadFile(os.DirFS(services.Checkout()), path))(t))
}

// checkoutFiles leaves out hidden folders and what is built.
func checkoutFiles(t *testing.T, dir string) (paths []string) {
	t.Helper()
	unwanted := regexp.MustCompile(`(^|/)\.\w|^(bin|dist|jvm/target)$|hicam-data$`)
	err := fs.WalkDir(os.DirFS(services.Checkout()), dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			paths = append(paths, path)
		case unwanted.MatchString(path):
			return fs.SkipDir
		}
		return nil
	})
	return orFail(paths, err)(t)
}
