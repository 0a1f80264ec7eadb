package e2e

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

func TestManualLinksResolveAndReachEveryPage(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)\s]+)\)`)
	pages, linkedFrom := readManual(t), map[string]string{}
	for _, page := range pages {
		for _, m := range link.FindAllStringSubmatch(manualSpan.ReplaceAllString(page.prose, ""), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			wantManualTarget(t, page.path, target, anchor)
			if linkedFrom[target] == "" && target != page.path {
				linkedFrom[target] = page.path
			}
		}
	}
	for _, page := range pages[1:] {
		if from := linkedFrom[page.path]; from == "" {
			t.Errorf("no page links to %s", page.path)
		} else if path.Dir(page.path) == "docs" && from != "README.md" {
			t.Errorf("the README does not list %s", page.path)
		}
	}
}

func TestManualPagesThatSourcesNameExist(t *testing.T) {
	source := regexp.MustCompile(`\.(go|java|py|js|html|sql|ya?ml|json|proto|xml)$|(Make|Docker)file$`)
	mention := regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
	for _, file := range checkoutFiles(t, ".") {
		if source.MatchString(file) {
			for _, m := range mention.FindAllStringSubmatch(checkoutText(t, file), -1) {
				wantManualTarget(t, file, m[1], m[2])
			}
		}
	}
}

func wantManualTarget(t *testing.T, from, target, anchor string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(services.Checkout(), target)); err != nil {
		t.Errorf("%s: there is no %s", from, target)
		return
	}
	if anchor == "" {
		return
	}
	punctuation := regexp.MustCompile(`[^\w -]`) // which GitHub leaves out of an anchor
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(readManualPage(t, target).prose, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return
		}
	}
	t.Errorf("%s: %s has no heading for #%s", from, target, anchor)
}
