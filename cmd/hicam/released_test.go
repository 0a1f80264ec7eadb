package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/hicam/hicam/internal/released"
)

func TestReleasedCommandsAndFlags(t *testing.T) {
	var entries []string
	for _, command := range newParser(t.Context()).Model.Leaves(false) {
		name := command.FullPath()
		entries = append(entries, strings.TrimSuffix("hicam "+command.Summary(), " [flags]"))
		for _, flag := range command.Flags {
			entries = append(entries, describe(name+" --"+flag.Name, flag)...)
		}
	}
	released.Check(t, "../../internal/released/testdata/flags.txt", entries)
}

// describe gives a line of its own to whatever a flag may gain without a break.
func describe(name string, flag *kong.Flag) []string {
	line := name
	if !flag.IsBool() {
		line += "=VALUE"
	}
	if flag.IsSlice() {
		line += " ..."
	}
	if flag.Default != "" {
		line += ", default " + flag.Default
	}
	lines := []string{line}
	if flag.Short != 0 {
		lines = append(lines, fmt.Sprintf("%s is also -%c", name, flag.Short))
	}
	if flag.Tag.Negatable != "" {
		lines = append(lines, name+" has a --no- form")
	}
	for _, variable := range flag.Envs {
		lines = append(lines, name+" is also $"+variable)
	}
	for _, value := range slices.DeleteFunc(flag.EnumSlice(), func(value string) bool { return value == "" }) {
		lines = append(lines, name+" takes "+value)
	}
	return lines
}

func TestEveryFlagOfServeHasItsVariable(t *testing.T) {
	for _, command := range newParser(t.Context()).Model.Leaves(false) {
		for _, flag := range command.Flags {
			want := "HICAM_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if command.Name == "serve" && !slices.Contains(flag.Envs, want) {
				t.Errorf("--%s has the variables %q, and not %s", flag.Name, flag.Envs, want)
			}
		}
	}
}
