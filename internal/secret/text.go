// Package secret reads passwords, tokens and certificates from files, and follows their rotation.
//
// An error names the flag, and neither the file's content nor its name: people put the secret itself
// where the name belongs.
package secret

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 4 << 20 // many times a bundle of every public CA

// piped is what each pipe held, by its name. One such as <(vault read ...) has its
// text only once for the whole process, and opening a named one again would block.
var piped sync.Map

// Text returns a file as UTF-8 with "\n" line ends, whichever editor or shell saved it.
func Text(flag, path string) (string, error) {
	data, err := read(path)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		err = unread.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG):
		return "", fmt.Errorf("%s: no such file; the flag takes a file's name, and not its contents", flag)
	case err != nil:
		return "", fmt.Errorf("%s: %w", flag, err)
	case len(data) > maxBytes:
		return "", fmt.Errorf("%s: the file is larger than %d MiB", flag, maxBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%s: the file is not text; save it as UTF-8, and a certificate or key as PEM", flag)
	}
	// Files joined with cat have a byte order mark in the middle too.
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

func read(path string) ([]byte, error) {
	type pipe struct {
		info os.FileInfo
		data []byte
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if p, ok := piped.Load(path); ok && os.SameFile(p.(pipe).info, info) {
		return p.(pipe).data, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err == nil && !info.Mode().IsRegular() {
		piped.Store(path, pipe{info, data})
	}
	return data, err
}

// Lines returns a file's lines that are not blank, without the white space around them. It fails if
// there are none.
func Lines(flag, path string) ([]string, error) {
	text, err := Text(flag, path)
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
		return nil, fmt.Errorf("%s: the file is empty", flag)
	}
	return lines, nil
}

// Line is [Lines] for a file that must have just one.
func Line(flag, path string) (string, error) {
	lines, err := Lines(flag, path)
	if err != nil {
		return "", err
	}
	if len(lines) > 1 {
		return "", fmt.Errorf("%s: the file has %d lines; it must hold the secret alone", flag, len(lines))
	}
	return lines[0], nil
}
