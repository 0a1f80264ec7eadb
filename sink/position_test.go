package sink

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/idset"
)

const blockIDs = 1024 // as in idset

func TestSeenAgainstASet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	p, err := decodePosition(nil)
	must(t, err)
	model := map[string]bool{}
	for step := range 600 {
		run := fmt.Sprint("r", rng.IntN(2))
		first := rng.Uint64N(40*blockIDs) + rng.Uint64N(10)/9<<62
		for n, end, stride := first, first+rng.Uint64N(blockIDs), 1+rng.Uint64N(4)/3; n < end; n += stride {
			id := fmt.Sprint(run, "-", n)
			if got := p.seen.Add(run, n); got == model[id] {
				t.Fatalf("add(%s) = %v", id, got)
			}
			model[id] = true
		}
		if step%20 == 0 {
			p, err = decodePosition(p.encode())
			must(t, err)
		}
	}
}

func TestPositionStaysSmallWithALaggingPartition(t *testing.T) {
	const ids = 1000 * blockIDs
	p := &position{seen: idset.Set{}}
	for _, lagging := range []bool{false, true} {
		rng := rand.New(rand.NewPCG(3, 4))
		for n := range uint64(ids) {
			if rng.IntN(6) == 0 == lagging {
				p.seen.Add("run", n)
			}
		}
		if size := len(p.encode()); size > ids/6 || lagging && size > 64 {
			t.Errorf("the position takes %d bytes (laggard read: %v)", size, lagging)
		}
	}
}

func TestPositionFormat(t *testing.T) {
	id := partitionID{"hicam.sets", 3}
	p := &position{true, "cluster", map[string]topicID{id.topic: {}}, map[partitionID]cursor{id: {offset: 1 << 40}}, true, 77, 1 << 63, idset.Set{}}
	for n := range uint64(blockIDs + 70) {
		p.seen.Add("run", n)
	}
	const (
		offset     = "\x01\x0ahicam.sets\x03\x80\x80\x80\x80\x80\x20"
		fileAndIDs = "\x01\x4d\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01\x01\x03run\x01\x00\x01\x01\x01\x01\x02\x3f"
		version1   = "HCRP\x01\x01\x07cluster" + offset + fileAndIDs
		version2   = "HCRP\x02\x01\x07cluster\x01\x0ahicam.sets\x100123456789abcdef" + offset + "\x01\x02\x03\x00\x04\x50" + fileAndIDs
	)
	old, err := decodePosition(binary.BigEndian.AppendUint32([]byte(version1), crc32.Checksum([]byte(version1), castagnoli)))
	if err != nil || !reflect.DeepEqual(old, p) {
		t.Errorf("version 1 gives %+v, %v", old, err)
	}

	p.topicIDs[id.topic] = topicID([]byte("0123456789abcdef"))
	p.cursors[id] = cursor{1 << 40, true, []epochStart{{3, 0}, {4, 80}}}
	data := p.encode()
	if got := string(data[:len(data)-4]); got != version2 {
		t.Errorf("saved positions must stay readable, yet the format is now %q", got)
	}
	back, err := decodePosition(data)
	if err != nil || !reflect.DeepEqual(back, p) {
		t.Errorf("got %+v, %v", back, err)
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		if _, err := decodePosition(flipped); err == nil || i == len(positionMagic) && !strings.Contains(err.Error(), "version 3") {
			t.Errorf("with byte %d changed: %v", i, err)
		}
		if _, err := decodePosition(data[:i]); err == nil && i > 0 {
			t.Errorf("its first %d bytes passed", i)
		}
	}
}
