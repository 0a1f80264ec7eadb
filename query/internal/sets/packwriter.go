package sets

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/uvarints"
)

// A packWriter takes series in ascending order, and so the whole last.
type packWriter struct {
	out       io.Writer
	run       run
	directory []byte
	count     uint64
	start     int64  // of the latest partial
	members   uint64 // in it
}

func (w *packWriter) Write(b []byte) (int, error) {
	n, err := w.out.Write(b)
	w.run.Size += int64(n)
	return n, err
}

// add takes a partial from write, which returns its number of members.
func (w *packWriter) add(s series, write func() (uint64, error)) (err error) {
	w.start = w.run.Size
	w.members, err = write()
	w.run.Members += w.members
	w.list(s)
	return err
}

// list enters the latest partial in the directory, perhaps for a second time.
func (w *packWriter) list(s series) {
	w.directory = uvarints.AppendText(w.directory, string(s))
	w.directory = uvarints.Append(w.directory, uint64(w.start), uint64(w.run.Size-w.start), w.members)
	w.count++
	w.run.Whole = w.members
}

// addCopy does not check the piece. A partial has its own checksums, so damage is still found in the copy.
func (w *packWriter) addCopy(s series, p *piece) error {
	return w.add(s, func() (uint64, error) {
		_, err := io.CopyN(w, io.NewSectionReader(p, 0, p.size), p.size)
		return p.members, err
	})
}

func (w *packWriter) addSource(ctx context.Context, s series, src bitmapagg.Source) error {
	return w.add(s, func() (uint64, error) {
		if members, ok := src.(*bitmapagg.Set); ok {
			_, err := members.WriteTo(w)
			return members.Count(), err
		}
		return bitmapagg.Write(ctx, w, src, bitmapagg.Options{Workers: 1})
	})
}

func writePack(out io.Writer, id uint64, fill func(*packWriter) error) (run, error) {
	w := &packWriter{out: out, run: run{ID: id}}
	if _, err := io.WriteString(w, packHeader); err != nil {
		return run{}, err
	}
	if err := fill(w); err != nil {
		return run{}, err
	}
	end := append(uvarints.Append(nil, w.count), w.directory...)
	sum := crc32.ChecksumIEEE(end)
	_, err := w.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(end, uint64(len(end))), sum))
	return w.run, err
}

func memoryRun(id uint64, fill func(*packWriter) error) (run, error) {
	var b bytes.Buffer
	r, err := writePack(&b, id, fill)
	if err != nil {
		return run{}, err
	}
	r.Data = bytes.Clone(b.Bytes())
	err = r.openData()
	return r, err
}

func (c *packCache) fileRun(id uint64, fill func(*packWriter) error) (r run, err error) {
	err = c.create(id, func(out io.Writer) error {
		r, err = writePack(out, id, fill)
		return err
	})
	return r, err
}

// create syncs the file and not its name. After an error, the file is garbage like any other.
func (c *packCache) create(file uint64, write func(io.Writer) error) error {
	f, err := c.fs.Create(c.path(file))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(f, 0), 64<<10)
	err = write(out)
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// batchRun returns a run in memory of a batch that has its whole.
func (s *Store) batchRun(b batch) (run, error) {
	return memoryRun(s.lastRun.Add(1), func(w *packWriter) error {
		for _, key := range slices.Sorted(maps.Keys(b)) {
			if key == whole && len(b) == 2 && b[whole].Count() == w.members {
				w.list(whole)
			} else if err := w.addSource(context.Background(), key, b[key]); err != nil {
				return err
			}
		}
		return nil
	})
}
