package secret

import (
	"bytes"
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
		if got, err := Line(save(t, text)); got != `pä ss#:"` || err != nil {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	cert, key := testcert.New(t).Issue(t, "a")
	forms := asSaved(t, load(t, cert)+load(t, key))
	forms["joined without a newline"] = strings.TrimSpace(load(t, cert)) + "\ufeff" + load(t, key)
	for name, text := range forms {
		both := save(t, text)
		if _, err := ClientTLS(both, both, both, nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestErrorsNameTheCauseAndNotTheSecret(t *testing.T) {
	for text, want := range map[string]string{
		" \r\n": "is empty", "hunter2\nhunter2": "has 2 lines", "hunter2\xe4": "not text", "hunter2\x00": "not text",
		strings.Repeat("hunter2", 1<<20): "larger than",
	} {
		if _, err := Line(save(t, text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "a")
	_, otherKey := ca.Issue(t, "b")
	for want, files := range map[string][3]string{
		"no PEM certificate": {key, "", ""},
		"go together":        {"", cert, ""},
		"does not match":     {"", cert, otherKey},
		"passphrase":         {"", cert, save(t, strings.ReplaceAll(load(t, key), "PRIVATE", "ENCRYPTED PRIVATE"))},
	} {
		if _, err := ClientTLS(files[0], files[1], files[2], nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHalfARotationKeepsTheOldPair(t *testing.T) {
	ca := testcert.New(t)
	cert, key := ca.Issue(t, "old")
	newCert, newKey := ca.Issue(t, "new")
	failures := 0
	pair, err := KeyPair(cert, key, func(error) { failures++ })
	must(t, err)
	old := pair.Get().Certificate[0]

	must(t, os.Rename(newCert, cert))
	for range 3 {
		if !bytes.Equal(pair.Get().Certificate[0], old) || failures != 1 {
			t.Fatalf("with the old key: %s, after %d failures", pair.Get().Leaf.Subject, failures)
		}
	}
	must(t, os.Rename(newKey, key))
	if got := pair.Get().Leaf.Subject.CommonName; got != "new" {
		t.Errorf("the certificate is %q", got)
	}
}
