package parquetcol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"
)

// readAll returns each column's values by its name.
func readAll(content []byte, maxPageBytes int64) (map[string][]string, error) {
	f, err := Open(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), maxPageBytes)
	if err != nil {
		return nil, err
	}
	columns := map[string][]string{}
	for i, name := range f.Names {
		c, err := f.Column(i)
		if err != nil {
			return nil, err
		}
		err = c.Scan(func(value []byte, null bool) error {
			if null {
				value = []byte("NULL")
			}
			columns[name] = append(columns[name], string(value))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestEveryEncodingGivesTheSameValues(t *testing.T) {
	var want []string
	for i := range 1500 {
		want = append(want, strconv.Itoa(i))
		if i%7 == 3 {
			want[i] = "NULL"
		}
	}
	for _, file := range []string{"pages-1.0.parquet", "pages-2.0.parquet"} {
		columns, err := readAll(fixture(t, file), 1<<20)
		if err != nil || len(columns) != 8 {
			t.Fatalf("%s: %d columns, %v", file, len(columns), err)
		}
		for name, got := range columns {
			if !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %q", file, name, got)
			}
		}
	}
}

func TestALargePageIsRefused(t *testing.T) {
	if _, err := readAll(fixture(t, "pages-1.0.parquet"), 1000); !errors.Is(err, ErrLargePage) {
		t.Errorf("error %v", err)
	}
}

func TestDamageNeverPanicsOrDropsRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	whole := fixture(t, "pages-2.0.parquet")
	for range 100 {
		damaged, at := slices.Clone(whole), random.IntN(len(whole))
		damaged[at] ^= 1 << random.IntN(8)
		columns, err := readAll(damaged, 1<<20)
		for name, values := range columns {
			if err == nil && len(values) != 1500 {
				t.Errorf("damage at byte %d: %s has %d rows", at, name, len(values))
			}
		}
	}
}

// The end-to-end tests read a file that Spark wrote. Its pages are too small to have several chunks.
func TestHadoopLZ4(t *testing.T) {
	var page []byte
	want := ""
	for _, block := range [][]string{{strings.Repeat("a", 99), strings.Repeat("bc", 50)}, {"d"}} {
		want += strings.Join(block, "")
		page = binary.BigEndian.AppendUint32(page, uint32(len(strings.Join(block, ""))))
		for _, chunk := range block {
			packed := make([]byte, lz4.CompressBlockBound(len(chunk)))
			n, err := lz4.CompressBlock([]byte(chunk), packed, nil)
			if err != nil {
				t.Fatal(err)
			}
			page = append(binary.BigEndian.AppendUint32(page, uint32(n)), packed[:n]...)
		}
	}
	if got, err := (hadoopLZ4{}).DecodeWithError(make([]byte, len(want)), page); err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	for cut := range page {
		if _, err := (hadoopLZ4{}).DecodeWithError(make([]byte, len(want)), page[:cut]); err == nil {
			t.Errorf("no error for the first %d bytes", cut)
		}
	}
}
