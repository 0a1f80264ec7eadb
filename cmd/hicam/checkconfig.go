package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hicam/hicam/internal/server"
)

type checkConfigCmd struct {
	File   string `arg:"" optional:"" help:"The file to check."`
	Config string `placeholder:"FILE" help:"The same, given as to hicam serve."`
}

func (c *checkConfigCmd) Run() error {
	file := cmp.Or(c.File, c.Config)
	if file == "" {
		return errors.New("name the file to check")
	}
	if _, _, err := server.ReadConfig(file); err != nil {
		return err
	}
	_, err := fmt.Printf("%s is valid\n", file)
	return err
}
