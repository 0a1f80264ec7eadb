package bitmapagg

import (
	"math/rand/v2"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestHashTextIsTheLibrarysAtEveryLength(t *testing.T) {
	r := rand.NewChaCha8([32]byte{})
	for i := range 7000 {
		id := make([]byte, i%70)
		_, _ = r.Read(id)
		d := xxhash.NewWithSeed(42)
		_, _ = d.Write(id)
		if got := hashText(string(id)); got != d.Sum64() {
			t.Fatalf("hash of %x = %x, want %x", id, got, d.Sum64())
		}
	}
}
