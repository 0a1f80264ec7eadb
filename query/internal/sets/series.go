package sets

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/hicam/hicam/wire"
)

// A series is a set of tags: sorted by key, each key and value after its length
// in two bytes, big-endian.
type series string

// whole stands for the union of all series. No key is long enough to start so,
// and it sorts last.
const whole series = "\xff"

func seriesOf(tags map[string]string) series {
	var b []byte
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if tags[key] != "" {
			b = appendTag(b, key, tags[key])
		}
	}
	return series(b)
}

func appendTag(b []byte, key, value string) []byte {
	b = append(binary.BigEndian.AppendUint16(b, uint16(len(key))), key...)
	return append(binary.BigEndian.AppendUint16(b, uint16(len(value))), value...)
}

func (s series) cut() (text string, rest series) {
	end := 2 + int(s[0])<<8 + int(s[1])
	return string(s[2:end]), s[end:]
}

// all yields the tags, of which whole has none.
func (s series) all(yield func(key, value string) bool) {
	for s != "" && s != whole {
		var key, value string
		key, s = s.cut()
		if value, s = s.cut(); !yield(key, value) {
			return
		}
	}
}

func (s series) value(tag string) string {
	for key, value := range s.all {
		if key == tag {
			return value
		}
	}
	return ""
}

// has reports whether s has each of those tags, with its value.
func (s series) has(tags series) bool {
	for key, value := range tags.all {
		if s.value(key) != value {
			return false
		}
	}
	return true
}

func (s series) tags() map[string]string { return maps.Collect(s.all) }

// checkSeries holds a name and tags to the limits of a batch, with room for the
// tags that a reducer derives.
func checkSeries(name string, tags map[string]string) error {
	if name == "" || len(name) > wire.MaxNameBytes || !utf8.ValidString(name) {
		return fmt.Errorf("the name %.60q is not 1 to %d bytes of UTF-8", name, wire.MaxNameBytes)
	}
	size := 0
	for key, value := range tags {
		if key == "" || len(key) > wire.MaxNameBytes || !utf8.ValidString(key) {
			return fmt.Errorf("the tag %.60q is not 1 to %d bytes of UTF-8", key, wire.MaxNameBytes)
		}
		if len(value) > wire.MaxTagValueBytes || !utf8.ValidString(value) {
			return fmt.Errorf("the value of the tag %q is not at most %d bytes of UTF-8", key, wire.MaxTagValueBytes)
		}
		size += len(key) + len(value)
	}
	if len(tags) > 2*wire.MaxTags || size > 2*wire.MaxTagBytes {
		return fmt.Errorf("%d tags of %d bytes are too many", len(tags), size)
	}
	return nil
}
