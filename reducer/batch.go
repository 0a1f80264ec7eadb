package reducer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/internal/flat"
	"github.com/hicam/hicam/internal/uuidcase"
	"github.com/hicam/hicam/wire"
)

// batch is a batch that is decoded and wholly valid.
type batch struct {
	flat.Batch
	envelope
	sets     []*bitmapagg.Set
	setBytes int
	checksum uint32 // of the body, uncompressed
	// isNew says that no reducer has acknowledged the batch, so all limits apply.
	isNew bool
	// pastCardinality says that decode failed on those, with ID, checksum and points known.
	pastCardinality bool
	// upperUUIDsIn names a hash64 set to which the batch adds a UUID in upper case.
	upperUUIDsIn string
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// A batch that holds more than this is left to the garbage collector.
const maxPooledBytes = 4 << 20

func (b *batch) release() {
	if b.Bytes() <= maxPooledBytes {
		b.envelope, b.sets, b.setBytes = envelope{}, nil, 0
		b.isNew, b.pastCardinality, b.upperUUIDsIn = false, false, ""
		batches.Put(b)
	}
}

// decode reads an uncompressed body. Sets get the id types in the envelope if
// it has them; otherwise those are resolved, with pins, and put there.
func (b *batch) decode(body []byte, pins map[string]bitmapagg.IDType) error {
	decode := b.DecodeJSON
	if b.proto {
		decode = b.DecodeProto
	}
	if err := decode(body); err != nil {
		return err
	}
	if len(b.ID) == 0 {
		b.ID = b.id
	}
	b.checksum = uint32(xxhash.Sum64(body))
	if b.isNew {
		if err := b.CheckCardinality(); err != nil {
			b.pastCardinality = true
			return err
		}
	}
	var members uint64
	for i := 0; len(b.sets) < len(b.Sets); i++ {
		if p := &b.Points[i]; p.Kind == flat.Set {
			pinned := pins[string(b.Strings[p.Name])]
			if int(p.Value) < len(b.setTypes) {
				pinned = b.setTypes[p.Value]
			}
			set, err := b.buildSet(&b.Sets[p.Value], pinned)
			if err != nil {
				return fmt.Errorf("sets[%d].%w", p.Value, err)
			}
			if b.upperUUIDsIn == "" && set.Type() == bitmapagg.Hash64 && slices.ContainsFunc(b.Members(&b.Sets[p.Value]), uuidcase.IsUpper) {
				b.upperUUIDsIn = string(b.Strings[p.Name])
			}
			// A few bytes of a partial can stand for billions of consecutive integers.
			if members += set.Count(); members > wire.MaxMembers {
				return &flat.Error{TooLarge: true, Field: fmt.Sprintf("sets[%d]", p.Value), Problem: fmt.Sprintf(
					"the batch is past the limit of %d members; split it", wire.MaxMembers)}
			}
			b.sets, b.setBytes = append(b.sets, set), b.setBytes+set.MemoryBytes()
			if len(b.setTypes) < len(b.sets) {
				b.setTypes = append(b.setTypes, set.Type())
			}
		}
	}
	return nil
}

// buildSet returns an error that starts with the name of a field. Pinned is 0
// if the set may have any id type.
func (b *batch) buildSet(p *flat.SetPoint, pinned bitmapagg.IDType) (set *bitmapagg.Set, err error) {
	ids := pinned
	if len(p.IDs) > 0 {
		if ids, err = bitmapagg.ParseIDType(fmt.Sprintf("%.40s", p.IDs)); err != nil {
			return nil, fmt.Errorf("ids: %w", err)
		}
		if pinned != 0 && ids != pinned {
			return nil, fmt.Errorf("ids: the configuration pins this set to %s, not %s", pinned, ids)
		}
	}
	if len(p.Partial) == 0 {
		set = bitmapagg.New(cmp.Or(ids, bitmapagg.Hash64))
	} else if set, err = bitmapagg.Read(bytes.NewReader(p.Partial)); err != nil {
		return nil, fmt.Errorf("partial: %w", err)
	} else if ids != 0 && set.Type() != ids {
		return nil, fmt.Errorf("partial: it holds %s ids, and the set is of %s", set.Type(), ids)
	}
	for i, member := range b.Members(p) {
		if err := set.AddBytes(member); err != nil {
			return nil, fmt.Errorf("members[%d]: %w", i, err)
		}
	}
	return set, nil
}

// warnOfUpperUUIDs adds to a reply's warning if the batch may make a set count one UUID twice.
func (r *Reducer) warnOfUpperUUIDs(b *batch, reply *wire.Reply, from string) {
	if b.upperUUIDsIn == "" {
		return
	}
	warning := fmt.Sprintf(`the set %q hashes UUIDs in upper case, and counts their lower case as other members; `+
		`send them in one case throughout, or to a set with "ids": "uuid"`, b.upperUUIDsIn)
	r.metrics.upperUUIDs.Inc()
	r.warnings.warn("uuid case", warning, "from", from)
	if reply.Warning != "" {
		reply.Warning += ". Also, "
	}
	reply.Warning += warning
}
