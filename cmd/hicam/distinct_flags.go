package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/distinct"
	"github.com/hicam/hicam/internal/idfile"
	"github.com/hicam/hicam/internal/server"
	"github.com/hicam/hicam/internal/setfile"
)

// distinctInput is the files and how to read them.
type distinctInput struct {
	Files     []string       `arg:"" name:"file" help:"Lines, CSV, Parquet or set files, or directories of them; - is standard input. FORMAT:FILE names one file's format."`
	IDs       idTypeFlag     `env:"-" name:"ids" placeholder:"TYPE" help:"hash64, uuid or integer. Default: that of the set files, else hash64."`
	Column    string         `env:"-" placeholder:"NAME" help:"The column of ids in CSV and Parquet. With --no-header, its position in CSV, from 1."`
	Format    setfile.Format `env:"-" placeholder:"FORMAT" help:"lines, csv, parquet, partial, roaring32, roaring64, java-navigable or java-art. Default: by magic number, then extension, then lines."`
	Header    *bool          `env:"-" negatable:"" help:"Whether the first line of text is a header."`
	Delimiter delimiterFlag  `env:"-" placeholder:"CHAR" help:"What separates CSV columns: a character, or tab. Default: the comma, semicolon, tab or bar in the first line."`
	SkipLines uint16         `env:"-" placeholder:"N" help:"Ignore the first N lines of text, such as a title."`
	Verbatim  bool           `env:"-" help:"Keep spaces and quotes around ids, and take NULL, NaN, 12.0 and the like as ids."`
	Null      []string       `env:"-" sep:"none" placeholder:"TEXT" help:"Skip this value, such as NaN, as a missing id. Repeat for several."`
	Keep      []string       `env:"-" sep:"none" placeholder:"TEXT" help:"Count this value, such as Total or NA, as an id. Repeat for several."`
	Memory    memoryFlag     `default:"1GiB" help:"Spill to disk rather than use more memory than this."`
	TempDir   string         `type:"existingdir" placeholder:"DIR" help:"Where to spill. Default: the system's temporary directory."`
}

func (c *distinctInput) options() setfile.Options {
	return setfile.Options{
		Type: bitmapagg.IDType(c.IDs), Format: c.Format, MemoryBytes: int64(c.Memory), TempDir: c.TempDir,
		Options: idfile.Options{
			Column: c.Column, Header: c.Header, Delimiter: byte(c.Delimiter), SkipLines: int(c.SkipLines),
			Verbatim: c.Verbatim, Nulls: c.Null, Keep: c.Keep,
		},
	}
}

func (c *distinctInput) job() distinct.Job {
	// Without a limit, garbage would double the heap.
	debug.SetMemoryLimit(max(int64(c.Memory)/10*9, 48<<20))
	return distinct.Job{Files: c.Files, Options: c.options(), Stdout: os.Stdout, Stderr: os.Stderr}
}

type distinctOutput struct {
	Output       outputFlag `env:"-" short:"o" placeholder:"FILE" help:"Write the set here, atomically. It may replace a set, even one of the inputs; - is standard output."`
	OutputFormat string     `env:"-" placeholder:"FORMAT" help:"partial, roaring64 or clickhouse. Default: by extension, else partial."`
}

func (c *distinctOutput) output() distinct.Output {
	return distinct.Output{Path: string(c.Output), Format: setfile.Format(c.OutputFormat)}
}

type outputFlag string

func (f *outputFlag) UnmarshalText(text []byte) error {
	if *f = outputFlag(text); *f == "" {
		return errors.New("the name is empty; name a file, or - for standard output")
	}
	return nil
}

type idTypeFlag bitmapagg.IDType

func (f *idTypeFlag) UnmarshalText(text []byte) error {
	t, err := bitmapagg.ParseIDType(string(text))
	*f = idTypeFlag(t)
	return err
}

type delimiterFlag byte

func (f *delimiterFlag) UnmarshalText(text []byte) error {
	switch s := string(text); {
	case s == "tab" || s == `\t`:
		*f = '\t'
	case len(s) == 1 && !strings.ContainsAny(s, "\"\r\n0123456789"):
		*f = delimiterFlag(s[0])
	default:
		return fmt.Errorf("%q cannot separate columns; expected tab, or one ASCII character other than a digit or a quote", s)
	}
	return nil
}

type memoryFlag int64

func (f *memoryFlag) UnmarshalText(text []byte) error {
	var n server.Size
	if n.UnmarshalText(text) != nil || n < 1e6 {
		return fmt.Errorf("%q is not a size of 1MB or more, such as 512MiB or 8GB", text)
	}
	*f = memoryFlag(n)
	return nil
}
