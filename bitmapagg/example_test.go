package bitmapagg_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hicam/hicam/bitmapagg"
)

// Store one day's users, then count two days without counting anybody twice.
func Example() {
	monday := bitmapagg.New(bitmapagg.Hash64)
	if err := monday.AddAll([]string{"alice", "bob"}); err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if _, err := monday.WriteTo(&file); err != nil {
		log.Fatal(err)
	}

	both, err := bitmapagg.Read(&file)
	if err != nil {
		log.Fatal(err)
	}
	tuesday := bitmapagg.New(bitmapagg.Hash64)
	if err := tuesday.AddAll([]string{"bob", "carol"}); err != nil {
		log.Fatal(err)
	}
	if err := both.Merge(tuesday); err != nil {
		log.Fatal(err)
	}
	fmt.Println(both.Count())
	// Output: 3
}

// Merge a stored partial with a bitmap from Java, with no recomputing.
func ExampleUnion() {
	ours, err := bitmapagg.OpenFile("testdata/integer-small.partial") // 3, 10, 12 and 30
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = ours.Close() }()
	data, err := os.ReadFile("testdata/roaring/art_run.bin") // 200,090 ids from 10 up
	if err != nil {
		log.Fatal(err)
	}
	theirs, err := bitmapagg.ReadRoaring(bytes.NewReader(data), bitmapagg.JavaART, bitmapagg.Integer)
	if err != nil {
		log.Fatal(err)
	}
	all, err := bitmapagg.Union(ours, theirs)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bitmapagg.Count(context.Background(), all, bitmapagg.Options{}))
	// Output: 200091 <nil>
}

// Count more ids than fit in a memory budget.
func ExampleBuilder() {
	b := bitmapagg.NewBuilder(bitmapagg.Hash64, bitmapagg.BuilderOptions{MemoryBytes: 64 << 10})
	defer func() { _ = b.Close() }()
	for i := range 30_000 {
		if err := b.Add(fmt.Sprint("user-", i%20_000)); err != nil {
			log.Fatal(err)
		}
	}
	users, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bitmapagg.Count(context.Background(), users, bitmapagg.Options{}))
	// Output: 20000 <nil>
}
