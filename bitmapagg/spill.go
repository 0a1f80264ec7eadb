package bitmapagg

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// A spill is one temporary file of partials, its runs, end to end.
type spill struct {
	dir   string
	file  *os.File // nil before the first run
	named bool     // Windows does not remove an open file
	size  int64
	runs  []Source
}

func (sp *spill) add(s *Set) error {
	if sp.file == nil {
		f, err := os.CreateTemp(sp.dir, "hicam-spill-")
		if err != nil {
			return err
		}
		sp.file, sp.named = f, os.Remove(f.Name()) != nil
	}
	w := bufio.NewWriterSize(sp.file, 256<<10)
	size, err := s.WriteTo(w)
	if err == nil {
		err = w.Flush()
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s at byte %d", sp.file.Name(), sp.size)
	run, err := open(io.NewSectionReader(sp.file, sp.size, size), size, name)
	if err != nil {
		return err
	}
	sp.size, sp.runs = sp.size+size, append(sp.runs, run)
	return nil
}

func (sp *spill) close() error {
	if sp.file == nil {
		return nil
	}
	err := sp.file.Close()
	if sp.named {
		err = errors.Join(err, os.Remove(sp.file.Name()))
	}
	*sp = spill{}
	return err
}
