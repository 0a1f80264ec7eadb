package access

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/hicam/hicam/internal/secret"
)

// A file is a flag that names one.
type file struct {
	flag, path string
	piped      *string // a pipe, such as <(vault read ...), has its text only once
}

func (f *file) read() (string, error) {
	if f.piped != nil {
		return *f.piped, nil
	}
	text, err := secret.Text(f.path)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		err = unread.Err
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return "", fmt.Errorf("%s: no such file; the flag takes a file's name, and not its contents", f.flag)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", f.flag, err)
	}
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		f.piped = &text
	}
	return text, nil
}

func readAll(files ...*file) (texts []string, err error) {
	texts = make([]string, len(files))
	for i, f := range files {
		if texts[i], err = f.read(); err != nil {
			return nil, err
		}
	}
	return texts, nil
}
