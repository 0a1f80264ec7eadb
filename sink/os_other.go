//go:build !unix

package sink

import (
	"context"
	"os"
)

// These let a consumer import the package on any system.

const nonBlocking = 0

func pipeBuf() int { return 512 }

func openForStream(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }

func awaitReadable(ctx context.Context, _ *os.File) error { return ctx.Err() }
func awaitWritable(ctx context.Context, _ *os.File) error { return ctx.Err() }

func syncDir(string) error { return nil }
