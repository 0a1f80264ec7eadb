package reporter

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

const (
	// Options.Tags must leave room for a series' own.
	maxCommonTags     = wire.MaxTags - 16
	maxCommonTagBytes = wire.MaxTagBytes / 2

	// foldedTag holds a digest of the tags for which a series had no room.
	foldedTag = "hicam.folded"
	// repairMark and a digest of the original end every repaired string.
	repairMark = "\uFFFD"
	digestLen  = 32
)

// billingTags are the last to be folded away.
var billingTags = []string{"app", "user", "owner", "op", "path", "dataset", "zone", "host"}

type tag struct{ key, value string }

func byKey(a, b tag) int { return strings.Compare(a.key, b.key) }

// keyer turns a name and tags into a series key: the kind, the id type, then
// the name and each sorted key and value behind its length. It repairs whatever
// a reducer would refuse, in ways that keep different series apart.
type keyer struct {
	common      map[string]string // Options.Tags, repaired
	commonBytes int
	ledger      *ledger
}

func newKeyer(common map[string]string, l *ledger) (keyer, error) {
	k := keyer{common: map[string]string{}, ledger: l}
	for _, t := range k.appendRepaired(nil, common) {
		k.common[t.key] = t.value
		k.commonBytes += len(t.key) + len(t.value)
	}
	if len(k.common) > maxCommonTags || k.commonBytes > maxCommonTagBytes {
		return k, fmt.Errorf("option Tags has %d tags of %d bytes; the limits are %d and %d",
			len(k.common), k.commonBytes, maxCommonTags, maxCommonTagBytes)
	}
	return k, nil
}

func (k *keyer) appendKey(dst []byte, kind kind, ids bitmapagg.IDType, name string, tags map[string]string) []byte {
	var buf [16]tag
	list := k.appendRepaired(buf[:0], tags)
	slices.SortFunc(list, byKey)
	if !k.fits(list) {
		list = k.fold(list)
	}
	dst = appendField(append(dst, byte(kind), byte(ids)), k.repair(name, wire.MaxNameBytes))
	for _, t := range list {
		dst = appendField(appendField(dst, t.key), t.value)
	}
	return dst
}

func appendField(dst []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(s))), s...)
}

// parseKey undoes appendKey.
func parseKey(key string) (name string, tags map[string]string) {
	key = key[2:]
	field := func() string {
		end := 2 + int(key[0])<<8 + int(key[1])
		s := key[2:end]
		key = key[end:]
		return s
	}
	name, tags = field(), map[string]string{}
	for key != "" {
		k := field()
		tags[k] = field()
	}
	return name, tags
}

func (k *keyer) appendRepaired(dst []tag, tags map[string]string) []tag {
	for key, value := range tags {
		if value == "" {
			continue // the same as no such tag
		}
		if key == foldedTag {
			key = k.rewrite(key, wire.MaxNameBytes)
		} else {
			key = k.repair(key, wire.MaxNameBytes)
		}
		dst = append(dst, tag{key, k.repair(value, wire.MaxTagValueBytes)})
	}
	return dst
}

// repair returns s if a reducer takes it. A string that merely looks repaired
// is rewritten too, or it could equal the repair of another.
func (k *keyer) repair(s string, limit int) string {
	looksRepaired := len(s) > digestLen && strings.HasSuffix(s[:len(s)-digestLen], repairMark)
	if s != "" && len(s) <= limit && !looksRepaired && utf8.ValidString(s) {
		return s
	}
	return k.rewrite(s, limit)
}

// rewrite keeps as much of s as is readable and fits, and adds a digest of all of it.
func (k *keyer) rewrite(s string, limit int) string {
	k.ledger.note(repaired, 1)
	room := limit - len(repairMark) - digestLen
	head := strings.ToValidUTF8(s[:min(len(s), limit)], repairMark)
	if len(head) > room {
		head = strings.ToValidUTF8(head[:room], "")
	}
	return head + repairMark + digest([]byte(s))
}

func digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:digestLen/2])
}

// fits reports whether the tags are within limits once joined by the common ones.
func (k *keyer) fits(tags []tag) bool {
	n, size := len(k.common)+len(tags), k.commonBytes
	for _, t := range tags {
		size += len(t.key) + len(t.value)
	}
	if n <= wire.MaxTags && size <= wire.MaxTagBytes {
		return true
	}
	for _, t := range tags {
		if overridden, ok := k.common[t.key]; ok {
			n--
			size -= len(t.key) + len(overridden)
		}
	}
	return n <= wire.MaxTags && size <= wire.MaxTagBytes
}

// fold keeps the sorted tags that fit, and replaces the rest by their digest.
func (k *keyer) fold(tags []tag) []tag {
	k.ledger.note(repaired, 1)
	kept := []tag{{foldedTag, strings.Repeat("0", digestLen)}}
	var rest []byte
	for _, billing := range []bool{true, false} {
		for _, t := range tags {
			if slices.Contains(billingTags, t.key) != billing {
				continue
			}
			if more := append(kept, t); k.fits(more) {
				kept = more
			} else {
				rest = appendField(appendField(rest, t.key), t.value)
			}
		}
	}
	kept[0].value = digest(rest)
	slices.SortFunc(kept, byKey)
	return kept
}
