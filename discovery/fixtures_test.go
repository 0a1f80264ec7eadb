package discovery

import (
	"os"
	"testing"

	"github.com/hicam/hicam/internal/fixtures"
)

func TestReleasedNodesAreRead(t *testing.T) {
	versions, err := fixtures.Versions("..")
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range versions {
		for _, n := range v.Nodes {
			data, err := os.ReadFile(v.Path(fixtures.Nodes, n.ID))
			if err != nil {
				t.Fatal(err)
			}
			want := Reducer{ID: n.ID, Address: n.Address, TLS: n.TLS, Draining: n.Draining}
			if got, err := decodeNode(n.ID, data); err != nil || got != want {
				t.Errorf("%s: got %+v, %v; want %+v", v.Dir, got, err, want)
			}
		}
	}
}
