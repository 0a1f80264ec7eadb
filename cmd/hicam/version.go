package main

import (
	"fmt"
	"runtime"

	"github.com/hicam/hicam/internal/server"
	"github.com/hicam/hicam/wire"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("hicam %s, built with %s; batch format %d, event format %d\n", server.Version(), runtime.Version(), wire.BatchVersion, wire.EventVersion)
	return err
}
