package sets

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A series is in the directories of five shelves, which are held in memory and written
// again by each merge. So one with long tags goes there by a short key, which is a hash.
// Its text is kept once for each quarter in which it has members, on a shelf of the kind
// longTags, whose runs have texts where others have partials. Only a question that filters
// or groups by tags, and publishing, read them.
const (
	maxKeyBytes = 512
	// hashedKey starts a key that is a hash. No series starts so, and it sorts before whole.
	hashedKey = "\xfe"
	// A run of texts this large is merged no more: the few such runs are quick to search.
	maxTagsMerge = 64 << 20
)

// key returns what stands for the series in a pack.
func (s series) key() series {
	if len(s) <= maxKeyBytes {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return series(hashedKey + string(sum[:]))
}

func (s series) isHash() bool { return s != "" && s[0] == hashedKey[0] }

func tagsShelf(on day) shelfID { return shelfID{Kind: longTags, Day: periodID(Quarter, on).Day} }

// keepLongTags stores the texts that the arrivals' keys stand for.
func (s *Store) keepLongTags(d *draft, arrivals []arrival) error {
	texts := map[place]map[series]series{}
	for i := range arrivals {
		a := &arrivals[i]
		if !a.key.isHash() {
			continue
		}
		at := place{a.Set, tagsShelf(a.Day)}
		if texts[at] == nil {
			texts[at] = map[series]series{}
		}
		texts[at][a.key] = a.Series
	}
	for at, byKey := range texts {
		if err := s.addTexts(d.edit(at.set), at.shelf, byKey, memoryRun); err != nil {
			return err
		}
	}
	return nil
}

// addTexts adds to a shelf of long tags, in a run that newRun makes, the texts that it lacks.
func (s *Store) addTexts(t *set, id shelfID, texts map[series]series, newRun func(uint64, func(*packWriter) error) (run, error)) error {
	l := s.packs.lease(t)
	defer l.end()
	sh := t.edit(id)
	var missing []series
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		found, err := l.pieces(sh.Runs, key)
		if err != nil {
			return err
		}
		if found == nil {
			missing = append(missing, key)
		}
	}
	if missing == nil {
		return nil
	}
	r, err := newRun(s.lastRun.Add(1), func(w *packWriter) error {
		defer w.list(whole) // which every pack has
		for _, key := range missing {
			err := w.add(key, func() (uint64, error) {
				_, err := io.WriteString(w, string(texts[key]))
				return 0, err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	sh.Runs = append(sh.Runs, r)
	return err
}

// tags returns the series of the lease's set that a key stands for.
func (l *lease) tags(key series) (series, error) {
	if !key.isHash() {
		return key, nil
	}
	if l.texts == nil {
		for id, sh := range l.set.Shelves {
			if id.Kind == longTags {
				l.texts = append(l.texts, sh.Runs...)
			}
		}
	}
	found, err := l.pieces(l.texts, key)
	if err != nil {
		return "", err
	}
	if found == nil {
		return "", fmt.Errorf("the set store lacks the tags of the series %x; restore a backup", key[1:])
	}
	data := make([]byte, found[0].size)
	if _, err := found[0].ReadAt(data, 0); err != nil {
		return "", fmt.Errorf("reading tags from %s: %w", found[0].pack.name, err)
	}
	text := series(data)
	if text.key() != key {
		return "", fmt.Errorf("%s is damaged: the tags at byte %d fail their checksum", found[0].pack.name, found[0].offset)
	}
	return text, nil
}
