package bitmapagg

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestHashesAreSparks(t *testing.T) {
	data, err := os.ReadFile("testdata/xxhash64-spark.json")
	must(t, err)
	var vectors struct {
		Values []struct {
			Type, Unsigned string
			Value          any
			Chunk          int
		}
	}
	must(t, json.Unmarshal(data, &vectors))
	checked := 0
	for _, v := range vectors.Values {
		id, _ := v.Value.(string)
		if v.Type != "string" || id == "" {
			continue
		}
		s := New(Hash64)
		must(t, s.Add(id))
		if got := members(t, s); !slices.Equal(got, []string{v.Unsigned}) {
			t.Errorf("%q hashes to %v, want %s", id, got, v.Unsigned)
		}
		if n, err := Count(t.Context(), Slice(s, v.Chunk, v.Chunk+1), Options{}); err != nil || n != 1 {
			t.Errorf("%q is not in chunk %d (%v)", id, v.Chunk, err)
		}
		checked++
	}
	if checked != 11 {
		t.Errorf("checked %d vectors, want 11", checked)
	}
}

func TestSpellingsOfOneID(t *testing.T) {
	for _, c := range []struct {
		typ IDType
		ids []string
	}{
		{UUID, []string{"123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000", "123e4567E89b12d3a456426614174000"}},
		{Integer, []string{"7", "+7", "0000000000000000000000007"}},
		{Integer, []string{"0", "-0"}},
		{Integer, []string{"18446744073709551615", "-1"}},
		{Integer, []string{"9223372036854775808", "-9223372036854775808"}},
	} {
		s := New(c.typ)
		must(t, s.AddAll(c.ids))
		requireEqual(t, c.ids[0], s, model{c.ids[0]: true})
	}
}

func TestBadIDsAreNamed(t *testing.T) {
	for typ, ids := range map[IDType][]string{
		Hash64: {""},
		UUID: {"", "123", "123e4567-e89b-12d3-a456-42661417400g", "123e4567-e89b-12d3-a456_426614174000",
			"{123e4567-e89b-12d3-a456-426614174000}", "123e4567-e89b-12d3-a456-42661417", "\xe9" + strings.Repeat("0", 31)},
		Integer: {"", "-", "+", "--1", " 1", "1\r", "1.0", "1e3", "0x10", "1_000", "١", "\x1b[2J",
			"18446744073709551616", "-9223372036854775809", "36893488147419103232", strings.Repeat("9", 1<<20)},
	} {
		s := New(typ)
		for _, id := range ids {
			_, containsErr := s.Contains(id)
			for _, err := range []error{s.Add(id), s.AddBytes([]byte(id)), containsErr} {
				if err == nil {
					t.Fatalf("%s takes %q", typ, id)
				}
				msg := err.Error()
				if !strings.Contains(msg, quote(id)) || !strings.Contains(msg, "expected") || len(msg) > 200 || strings.ContainsAny(msg, "\x1b\r") {
					t.Errorf("%s: poor message %q", typ, msg)
				}
			}
		}
		requireEqual(t, typ.String(), s, model{})
	}
}

func FuzzParseInteger(f *testing.F) {
	for _, id := range []string{"0", "-1", "+9", "18446744073709551615", "18446744073709551619", "-9223372036854775809"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		want, valid := new(big.Int).SetString(id, 10)
		valid = valid && (want.IsInt64() || want.IsUint64())
		s := New(Integer)
		if err := s.Add(id); (err == nil) != valid {
			t.Fatalf("Add(%q) = %v", id, err)
		}
		if valid {
			requireEqual(t, id, s, model{want.And(want, new(big.Int).SetUint64(math.MaxUint64)).String(): true})
		}
	})
}

func TestIntegerKeysAreABijection(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 100_000 {
		x := r.Uint64() >> r.UintN(64)
		// unmix of a small value is an id that has to be mixed twice.
		for _, id := range []uint64{x, unmix(x), keyInteger(x)} {
			k := integerKey(id)
			if keyInteger(k) != id || (id < denseLimit) != (k>>24&low24 == 0) {
				t.Fatalf("id %d has key %#x, which is id %d", id, k, keyInteger(k))
			}
		}
	}
}

func TestTypedAddsMatchText(t *testing.T) {
	h, i, u := New(Hash64), New(Integer), New(UUID)
	must(t, h.AddHashes(15593604202575098281))
	must(t, i.AddIntegers(5, 1<<53+1))
	must(t, u.AddUUIDs([16]byte{0: 0xAB, 15: 1}))
	requireEqual(t, "hashes", h, model{"123e4567-e89b-12d3-a456-426614174000": true})
	requireEqual(t, "integers", i, model{"5": true, "9007199254740993": true})
	requireEqual(t, "uuids", u, model{"ab000000-0000-0000-0000-000000000001": true})
}

func TestAddAllKeepsTheValidIDs(t *testing.T) {
	s := New(Integer)
	err := s.AddAll([]string{"1", "x", "2", ""})
	if err == nil || !strings.HasPrefix(err.Error(), `2 ids are invalid; ids[1]: id "x"`) {
		t.Errorf("error: %v", err)
	}
	requireEqual(t, "after the error", s, model{"1": true, "2": true})
}

func TestMixedTypesAreNamed(t *testing.T) {
	h, i, u := New(Hash64), New(Integer), New(UUID)
	_, listHashes := i.Hashes()
	_, listIntegers := h.Integers()
	_, listUUIDs := h.UUIDs()
	for other, errs := range map[string][]error{
		"integer": {h.Merge(i), i.Intersect(h), h.Subtract(i), i.AddHashes(1), h.AddIntegers(1), listHashes, listIntegers},
		"uuid":    {u.Merge(h), h.Merge(u), h.AddUUIDs(), listUUIDs},
	} {
		for n, err := range errs {
			if err == nil || !strings.Contains(err.Error(), "hash64") || !strings.Contains(err.Error(), other) {
				t.Errorf("%s, case %d: %v", other, n, err)
			}
		}
	}
}

func TestParseIDType(t *testing.T) {
	for name, want := range map[string]IDType{"hash64": Hash64, "uuid": UUID, "integer": Integer, "": 0, "int": 0} {
		if got, err := ParseIDType(name); got != want || (err == nil) != (want != 0) {
			t.Errorf("ParseIDType(%q) = %v, %v", name, got, err)
		}
	}
}

func TestCollisionOdds(t *testing.T) {
	for count, want := range map[uint64]float64{0: 0, 1: 0, 2: 5.421e-20, 100e6: 2.710e-4, 3.6e9: 0.2962} {
		if got := CollisionOdds(Hash64, count); math.Abs(got-want) > want/1000 {
			t.Errorf("odds at %d = %g, want %g", count, got, want)
		}
		if CollisionOdds(UUID, count) != 0 || CollisionOdds(Integer, count) != 0 {
			t.Errorf("exact types have odds at %d", count)
		}
	}
}
