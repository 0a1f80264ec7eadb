// Package secret reads passwords, tokens and certificates from files, and follows their rotation.
// No error quotes a file's content.
package secret

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 4 << 20 // many times a bundle of every public CA

// Text returns a file as UTF-8 with "\n" line ends, whichever editor or shell saved it.
func Text(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%s is not text; save it as UTF-8, and a certificate or key as PEM", path)
	}
	// Files joined with cat have a byte order mark in the middle too.
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

// Lines returns a file's lines that are not blank, without the white space around them. It fails if
// there are none.
func Lines(path string) ([]string, error) {
	text, err := Text(path)
	if err != nil {
		return nil, err
	}
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return lines, nil
}

// Line is [Lines] for a file that must have just one.
func Line(path string) (string, error) {
	lines, err := Lines(path)
	if err != nil {
		return "", err
	}
	if len(lines) > 1 {
		return "", fmt.Errorf("%s has %d lines; it must hold the secret alone", path, len(lines))
	}
	return lines[0], nil
}
