package setfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/setfile"
)

func TestADirectoryIsItsDataFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"_SUCCESS":                           `{"committer": "magic"}`,
		"._SUCCESS.crc":                      "crc\x00",
		"day=1_$folder$":                     "marker",
		"day=1/part-0.snappy.parquet":        parquet(t, "SELECT 1 AS id"),
		"day=1/.part-0.snappy.parquet.crc":   "crc\x00",
		"day=2/_hour=3/000000_0":             parquet(t, "SELECT 2 AS id"),
		"day=2/_hour=3/000001_0":             "",
		".hive-staging_1/-ext-10000/00000_0": parquet(t, "SELECT 99 AS id"),
		"../elsewhere/part-0.parquet":        parquet(t, "SELECT 3 AS id"),
	} {
		write(t, filepath.Join("table", name), content)
	}
	must(0, os.Symlink("../elsewhere", "table/day=3"))
	wantSet(t, options("integer column=id"), partial(bitmapagg.Integer, "1", "2", "3"), "table")

	write(t, "hive/000000_0", "1\x01a\n2\x01b\n")
	write(t, "hive/000001_0.gz", gzipped("3\x01\\N\n"))
	wantSet(t, options("no-header column=2"), partial(bitmapagg.Hash64, "a", "b"), "hive/")
	write(t, "whole/a.csv", "a,b\n")
	wantSet(t, options(""), partial(bitmapagg.Hash64, "a,b"), "lines:whole")

	in := must(setfile.Open(t.Context(), []string{"table", "hive"}, options("")))
	defer func() { _ = in.Close() }()
	if len(in.Named) != 2 || len(in.Named[0]) != 4 || len(in.Named[1]) != 2 {
		t.Errorf("the files are grouped as %v", in.Named)
	}
}

func TestADirectoryThatWouldMiscountIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	part := parquet(t, "SELECT 1")
	for entry, want := range map[string]string{
		"README":                         "must have one format",
		"_delta_log/0.json":              "deleted rows",
		".hoodie/hoodie.properties":      "deleted rows",
		"metadata/v1.metadata.json":      "deleted rows",
		"delete_delta_2_2_0/bucket_0":    "deleted rows",
		"_temporary/0/part-1.parquet":    "has not finished",
		"day=1/part-1.parquet._COPYING_": "has not finished",
	} {
		dir := t.TempDir()
		write(t, dir+"/part-0.parquet", part)
		write(t, dir+"/"+entry, "text\n")
		wantError(t, options(""), want, dir)
	}
	write(t, "empty/_SUCCESS", "")
	wantError(t, options(""), "empty: the directory has no data files", "empty")
	must(0, os.Symlink(".", "empty/loop"))
	wantError(t, options(""), "too many levels of symbolic links", "empty")
}

func TestADirectoryMayHaveMoreFilesThanCanBeOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	var ids []string
	for i := range 200 {
		ids = append(ids, fmt.Sprint(i))
		write(t, "many/part-"+ids[i], ids[i])
	}
	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	wantSet(t, options(""), partial(bitmapagg.Hash64, ids...), "many")
}
