package setfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Expand returns the data files at any depth below a directory, as names for [Open]. Any other name
// comes back alone. Like Spark and Hive, it leaves out what starts with a dot or an underscore.
func Expand(ctx context.Context, name string, format Format) ([]string, error) {
	root, format := splitName(name, format)
	if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
		return []string{name}, nil
	}
	paths, err := dataFiles(root)
	if err != nil {
		return nil, err
	}
	if paths == nil {
		return nil, fmt.Errorf("%s: the directory has no data files", Printable(root))
	}
	if err := checkOneFormat(ctx, paths, format); err != nil {
		return nil, err
	}
	prefix := strings.TrimSuffix(name, root)
	for i, path := range paths {
		if path == "-" {
			path = "./-"
		}
		paths[i] = prefix + path
	}
	return paths, nil
}

// dataFiles follows links. The system ends a loop of them with an error.
func dataFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Printable(dir), errors.Unwrap(err))
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if err := checkPlainTable(name); err != nil {
			return nil, fmt.Errorf("%s: %w", Printable(path), err)
		}
		if isHidden(name) {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", Printable(path), errors.Unwrap(err))
		case info.IsDir():
			below, err := dataFiles(path)
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		case info.Mode().IsRegular():
			paths = append(paths, path)
		default:
			return nil, fmt.Errorf("%s: is no regular file; name the files to read", Printable(path))
		}
	}
	return paths, nil
}

// isHidden covers _SUCCESS, .crc files, staging folders and S3's markers, but not a partition such as _day=1.
func isHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") || strings.HasSuffix(name, "_$folder$")
}

// checkPlainTable refuses an entry which shows that the files around it are not the table's rows.
func checkPlainTable(name string) error {
	switch {
	case name == "_delta_log", name == ".hoodie", strings.HasSuffix(name, ".metadata.json"), strings.HasPrefix(name, "delete_delta_"):
		return errors.New("this is a Delta, Hudi, Iceberg or Hive ACID table, whose files also hold deleted rows; " +
			"have its engine write the ids as plain Parquet")
	case name == "_temporary", strings.HasSuffix(name, "._COPYING_"):
		return errors.New("a job or a copy has not finished here, so ids may be missing; wait for it, or remove this if it was left behind")
	}
	return nil
}

// checkOneFormat keeps the lines of a stray README from counting as ids.
func checkOneFormat(ctx context.Context, paths []string, format Format) error {
	var first *File
	for _, path := range paths {
		f := &File{}
		if err := errors.Join(f.open(ctx, path, format), f.close()); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		if f.Size == 0 {
			continue
		}
		first = cmp.Or(first, f)
		if a, b := cmp.Or(first.Format, Lines), cmp.Or(f.Format, Lines); a != b {
			return fmt.Errorf("%s is %s, but %s is %s; a directory's files must have one format, so name those to read", first.Name, a, f.Name, b)
		}
	}
	return nil
}
