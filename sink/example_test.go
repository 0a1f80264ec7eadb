package sink_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/hicam/hicam/sink"
)

// The file holds one of its events twice. To read Kafka instead, set Brokers.
func Example() {
	ctx := context.Background()
	r, err := sink.OpenReader(ctx, sink.ReaderConfig{File: "testdata/events.jsonl"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	bytesByOp := map[string]int64{}
	for {
		batch, err := r.Read(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		for _, problem := range batch.Problems {
			log.Print(problem)
		}
		for _, e := range batch.Events {
			bytesByOp[e.Tags["op"]] += e.Value
		}
		// A store would commit its rows and r.Position() together here.
	}
	fmt.Println(bytesByOp)
	// Output: map[read:300 write:50]
}
