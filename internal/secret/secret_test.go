package secret

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hicam/hicam/internal/testcert"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// asSaved returns text as editors, shells and pasting leave it.
func asSaved(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	return map[string]string{
		"clean": text, "no final newline": strings.TrimSpace(text), "CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16": wide,
		"indented": "\n  " + strings.ReplaceAll(text, "\n", " \n  ") + "\n",
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range asSaved(t, "pä ss#:\"\n") {
		if got, err := Line("--x", save(t, text)); got != `pä ss#:"` || err != nil {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	cert, key := testcert.New(t).Issue(t, "a")
	forms := asSaved(t, load(t, cert)+load(t, key))
	forms["joined without a newline"] = strings.TrimSpace(load(t, cert)) + "\ufeff" + load(t, key)
	for name, text := range forms {
		both := save(t, text)
		if _, err := ClientTLS("--x", both, both, both, nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestErrorsNameTheCauseAndNotTheSecret(t *testing.T) {
	for text, want := range map[string]string{
		" \r\n": "is empty", "hunter2\nhunter2": "has 2 lines", "hunter2\xe4": "not text", "hunter2\x00": "not text",
		strings.Repeat("hunter2", 1<<20): "larger than",
	} {
		if _, err := Line("--x", save(t, text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "a")
	_, otherKey := ca.Issue(t, "b")
	for want, files := range map[string][3]string{
		"no PEM certificate": {key, "", ""},
		"cut short":          {save(t, load(t, ca.File)+load(t, cert)[:100]), "", ""},
		"go together":        {"", cert, ""},
		"does not match":     {"", cert, otherKey},
		"passphrase":         {"", cert, save(t, strings.ReplaceAll(load(t, key), "PRIVATE", "ENCRYPTED PRIVATE"))},
	} {
		if _, err := ClientTLS("--x", files[0], files[1], files[2], nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHalfARotationKeepsTheOldPair(t *testing.T) {
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "old")
	newCert, newKey := ca.Issue(t, "new")
	failures := 0
	config, err := ClientTLS("--x", "", cert, key, func(error) { failures++ })
	must(t, err)
	presented := func() string {
		pair, err := config().GetClientCertificate(nil)
		must(t, err)
		return pair.Leaf.Subject.CommonName
	}

	must(t, os.Rename(newCert, cert))
	for range 3 {
		if got := presented(); got != "old" || failures != 1 {
			t.Fatalf("with the old key: %s, after %d failures", got, failures)
		}
	}
	must(t, os.Rename(newKey, key))
	if got := presented(); got != "new" {
		t.Errorf("the certificate is %q", got)
	}
}

func TestAPipeServesEveryReader(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer func() { _ = r.Close() }()
	_, err = w.WriteString("hunter2\n")
	must(t, errors.Join(err, w.Close()))
	for range 2 { // a reducer and the query role each read Kafka's password
		if got, err := Line("--x", fmt.Sprintf("/dev/fd/%d", r.Fd())); got != "hunter2" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
