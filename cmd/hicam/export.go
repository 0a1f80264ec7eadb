package main

import (
	"context"
	"fmt"
	"net/url"

	"github.com/hicam/hicam/internal/remote"
)

type exportCmd struct {
	remote.Server
	Dir  string `arg:"" help:"A new or empty directory."`
	From string `placeholder:"TIME" help:"The start: a date, RFC 3339, or relative, as in --from=-7d. Default: the oldest data."`
	To   string `placeholder:"TIME" help:"The end, which is left out. Default: the newest data."`
}

func (c *exportCmd) Run(ctx context.Context) error {
	files, err := c.Export(ctx, c.Dir, url.Values{"from": {c.From}, "to": {c.To}})
	if err == nil {
		_, err = fmt.Printf("files written to %s: %d\n", c.Dir, files)
	}
	return err
}
