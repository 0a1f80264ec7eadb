package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/hicam/hicam/wire"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	version := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	_, err := fmt.Printf("hicam %s, built with %s; batch format %d, event format %d\n", version, runtime.Version(), wire.BatchVersion, wire.EventVersion)
	return err
}
