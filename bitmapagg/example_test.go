package bitmapagg_test

import (
	"bytes"
	"fmt"
	"log"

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
