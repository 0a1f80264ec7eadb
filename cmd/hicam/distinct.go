package main

import (
	"context"
	"errors"
	"os"

	"github.com/hicam/hicam/internal/distinct"
)

type distinctCmd struct {
	Count     distinctCountCmd     `cmd:"" help:"Print the number of distinct ids in the files."`
	Build     distinctUnionCmd     `cmd:"" help:"Store the ids in the files as a set."`
	Merge     distinctUnionCmd     `cmd:"" help:"Store the union of sets. The same as build."`
	Intersect distinctIntersectCmd `cmd:"" help:"Count or store the ids that are in every file."`
	Diff      distinctDiffCmd      `cmd:"" help:"Count or store the ids that are in the first file and no other."`
	Contains  distinctContainsCmd  `cmd:"" help:"Tell whether an id is in any file. Exits 0 if so, 1 if not, 2 on an error."`
	Inspect   distinctInspectCmd   `cmd:"" help:"Check each file, and print its format, id type and size."`
	Import    distinctImportCmd    `cmd:"" help:"Backfill days of a set in a running server from files."`
}

type distinctCountCmd struct{ distinctInput }

func (c *distinctCountCmd) Run(ctx context.Context) error {
	return c.job().Combine(ctx, distinct.Union, distinct.Output{})
}

type distinctUnionCmd struct {
	distinctInput
	distinctOutput
}

func (c *distinctUnionCmd) Run(ctx context.Context) error {
	if c.Output == "" {
		return errors.New("name the set to write with --output FILE")
	}
	return c.job().Combine(ctx, distinct.Union, c.output())
}

type distinctIntersectCmd struct {
	distinctInput
	distinctOutput
}

func (c *distinctIntersectCmd) Run(ctx context.Context) error {
	if len(c.Files) < 2 {
		return errors.New("intersect takes two files or more")
	}
	return c.job().Combine(ctx, distinct.Intersection, c.output())
}

type distinctDiffCmd struct {
	distinctInput
	distinctOutput
}

func (c *distinctDiffCmd) Run(ctx context.Context) error {
	if len(c.Files) < 2 {
		return errors.New("diff takes two files or more")
	}
	return c.job().Combine(ctx, distinct.Difference, c.output())
}

type distinctContainsCmd struct {
	ID string `arg:"" help:"The id, exactly. Put -- before one that starts with a hyphen."`
	distinctInput
}

// containsError has grep's status for a failure, since 1 means that the id is absent.
type containsError struct{ error }

func (containsError) ExitCode() int { return 2 }

// withContainsStatus goes by the arguments, since no hook of a command runs after an unknown flag.
func withContainsStatus(args []string, err error) error {
	if err != nil && len(args) >= 2 && args[0] == "distinct" && args[1] == "contains" {
		return containsError{err}
	}
	return err
}

func (c *distinctContainsCmd) Run(ctx context.Context) error {
	found, err := c.job().Contains(ctx, c.ID)
	if err == nil && !found {
		os.Exit(1)
	}
	return err
}

type distinctInspectCmd struct{ distinctInput }

func (c *distinctInspectCmd) Run(ctx context.Context) error { return c.job().Inspect(ctx) }
