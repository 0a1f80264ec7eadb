package distinct

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

// Output is where a set goes. The zero value is nowhere.
type Output struct {
	Path   string         // - for standard output
	Format setfile.Format // Partial, Roaring64 or clickHouse; empty to go by the extension

	special bool // a device or a pipe, which a rename would replace instead of filling
	spill   bitmapagg.BuilderOptions
}

// prepare settles the format, and finds out before the long read whether the set can be stored.
func (o *Output) prepare(stdout io.Writer) error {
	if o.Path == "" {
		if o.Format != "" {
			return errors.New("--output-format needs --output")
		}
		return nil
	}
	name := setfile.Printable(o.Path)
	if strings.HasSuffix(strings.ToLower(o.Path), ".gz") {
		return fmt.Errorf("%s: a set is written without gzip; choose another name", name)
	}
	if strings.EqualFold(filepath.Ext(o.Path), "."+string(clickHouse)) {
		o.Format = cmp.Or(o.Format, clickHouse)
	}
	o.Format = cmp.Or(o.Format, setfile.ByExtension(o.Path), setfile.Partial)
	if o.Format != setfile.Partial && o.Format != setfile.Roaring64 && o.Format != clickHouse {
		return fmt.Errorf("%s: a set cannot be written as %s; choose --output-format partial, roaring64 or clickhouse", name, setfile.Printable(string(o.Format)))
	}
	info, err := os.Stat(o.Path)
	switch {
	case o.Path == "-" || err == nil && isFile(stdout, info): // such as /dev/stdout
		if o.Path = "-"; isTerminal(stdout) {
			return errors.New("a set is binary, and standard output is a terminal; redirect it, or name a file")
		}
		return nil
	case err != nil:
		if target, err := os.Readlink(o.Path); err == nil {
			return fmt.Errorf("%s is a link to %s, which cannot be found; name the file itself", name, setfile.Printable(target))
		}
	case info.IsDir():
		return fmt.Errorf("%s is a directory; name a file", name)
	case !info.Mode().IsRegular():
		o.special = true
		return nil
	default:
		if err := checkReplaceable(o.Path); err != nil {
			return err
		}
		if o.Path, err = filepath.EvalSymlinks(o.Path); err != nil {
			return err
		}
	}
	pending, err := o.create()
	if err != nil {
		return err
	}
	return pending.Cleanup()
}

func isFile(w io.Writer, file fs.FileInfo) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && os.SameFile(info, file)
}

// checkReplaceable protects raw data, which a set cannot give back, from a forgotten argument.
func checkReplaceable(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(f, 64))
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if len(head) > 0 && !setfile.StartsSet(head) && !startsClickHouse(head) {
		return fmt.Errorf("%s exists and is no partial, portable Roaring bitmap or ClickHouse state; give --output another name, or remove the file", setfile.Printable(path))
	}
	return nil
}

// admit finds out before the long read whether the format can hold ids of this type.
func (o *Output) admit(t bitmapagg.IDType) error {
	switch {
	case (o.Format == setfile.Roaring64 || o.Format == clickHouse) && t == bitmapagg.UUID:
		return errors.New("a Roaring bitmap cannot hold uuid ids, which have 128 bits; write a partial")
	case o.Format == clickHouse && t != bitmapagg.Integer:
		return fmt.Errorf("a ClickHouse bitmap holds integer ids, and these are %s; for numbers in text or Parquet, add --ids integer", t)
	}
	return nil
}

// notes tell what it will take to read the set again.
func (o *Output) notes(t bitmapagg.IDType, count uint64) (notes []string) {
	if o.Format == setfile.Roaring64 && t == bitmapagg.Hash64 {
		notes = append(notes, "a Roaring bitmap does not record that its values are hashes; read it with --ids hash64")
	}
	if o.Format == setfile.Roaring64 && count > bitmapagg.MaxRoaringIDs {
		notes = append(notes, fmt.Sprintf("hicam cannot read this bitmap back, since it has more than %d ids; keep a partial too", bitmapagg.MaxRoaringIDs))
	}
	return notes
}

func (o *Output) create() (*renameio.PendingFile, error) {
	pending, err := renameio.NewPendingFile(o.Path,
		renameio.WithTempDir(filepath.Dir(o.Path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", setfile.Printable(o.Path), pathErr.Err)
	}
	return pending, err
}

// write stores src and returns its size. A file appears whole or not at all, so it can be an input.
func (o *Output) write(ctx context.Context, stdout io.Writer, src bitmapagg.Source, opts bitmapagg.Options) (uint64, error) {
	switch {
	case o.Path == "":
		return bitmapagg.Count(ctx, src, opts)
	case o.Path == "-":
		return o.encode(ctx, stdout, src, opts)
	case o.special:
		f, err := os.OpenFile(o.Path, os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
		count, err := o.encode(ctx, f, src, opts)
		return count, errors.Join(err, f.Close())
	}
	pending, err := o.create()
	if err != nil {
		return 0, err
	}
	count, err := o.encode(ctx, pending, src, opts)
	if err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return count, errors.Join(err, pending.Cleanup())
}

func (o *Output) encode(ctx context.Context, to io.Writer, src bitmapagg.Source, opts bitmapagg.Options) (count uint64, err error) {
	w := bufio.NewWriterSize(to, 256<<10)
	sorting := bitmapagg.RoaringOptions{Options: opts, Sort: o.spill}
	switch o.Format {
	case setfile.Roaring64:
		count, err = bitmapagg.WriteRoaring(ctx, w, src, sorting)
	case clickHouse:
		count, err = writeClickHouse(ctx, w, src, sorting)
	default:
		count, err = bitmapagg.Write(ctx, w, src, opts)
	}
	if err != nil {
		return 0, err
	}
	return count, w.Flush()
}
