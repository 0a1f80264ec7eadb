//go:build !unix

package sink

import (
	"context"
	"os"
)

// These let a consumer import the package on any system.

func pipeBuf() int { return 512 }

func openForStream(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0) }

func awaitReadable(ctx context.Context, _ *os.File) error { return ctx.Err() }
func awaitWritable(ctx context.Context, _ *os.File) error { return ctx.Err() }

func syncDir(string) error { return nil }
