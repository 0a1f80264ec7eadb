package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hicam/hicam/sink"
)

// eachEvent reads a server's whole output, taking each id once as any consumer must.
func eachEvent(ctx context.Context, cfg sink.ReaderConfig, visit func(sink.Event)) error {
	reader, err := sink.OpenReader(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	for {
		readCtx, cancel := context.WithTimeout(ctx, retryLimit)
		batch, err := reader.Read(readCtx)
		cancel()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := errors.Join(append(batch.Problems, err)...); err != nil {
			return fmt.Errorf("read the output: %w", err)
		}
		for _, e := range batch.Events {
			visit(e)
		}
	}
}
