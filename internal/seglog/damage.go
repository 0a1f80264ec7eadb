package seglog

import (
	"errors"
	"fmt"
	"io/fs"
)

// CorruptError reports damage: records that were durable and cannot be read.
type CorruptError struct {
	File    string
	Offset  int64
	Problem string
	// The records between these positions are lost, and reading can go on at To.
	From, To int64
	// Remains is what the file still has of them.
	Remains []byte
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.File, e.Offset, e.Problem)
}

// Salvage is [Log.Read] that goes on past damage, once skip has accepted it.
// Like visit, skip can end the reading with [ErrStop] or another error.
func (l *Log) Salvage(from, to int64, visit func(record []byte, end int64) error, skip func(*CorruptError) error) error {
	for {
		err := l.Read(from, to, visit)
		// An error of visit's comes wrapped, and may be about another log.
		damage, ok := err.(*CorruptError) //nolint:errorlint // as above
		if !ok {
			return err
		}
		if err := skip(damage); errors.Is(err, ErrStop) {
			return nil
		} else if err != nil {
			return err
		}
		from = damage.To
	}
}

// readDamaged takes over where a segmentReader gave up. It reads on for as long
// as the records are intact, as they are if only the segment's header is not.
func (l *Log) readDamaged(s *segmentReader, visit func([]byte, int64) error) error {
	l.abandon(s.base)
	seg, err := loadSegment(l.fs, s.name, s.base)
	if err != nil {
		return err
	}
	nextIntact := s.end
	for r := range seg.records(s.pos) {
		if r.pos > s.pos || s.pos == s.end {
			nextIntact = min(r.pos, s.end)
			break
		}
		if err := s.advance(r.payload, visit); err != nil {
			return err
		}
	}
	if s.pos == s.end {
		return nil
	}
	remains := seg.between(s.pos, nextIntact)
	problem := "a record fails its checksum"
	if int64(len(remains)) < nextIntact-s.pos {
		problem = "the file is missing or ends too soon, or the next segment is missing"
	}
	return &CorruptError{s.name, offset(s.base, s.pos), problem, s.pos, nextIntact, remains}
}

// abandon sends no more records to a damaged segment. If its file was removed,
// they would be lost too.
func (l *Log) abandon(base int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.active != nil && l.last() == base {
		l.seal()
	}
}

// CheckActive starts a new segment if the file being written has been removed. Writes to
// that would go on succeeding, and nobody could read them.
func (l *Log) CheckActive() {
	l.mu.Lock()
	if l.active == nil {
		l.mu.Unlock()
		return
	}
	base := l.last()
	l.mu.Unlock()
	f, err := l.fs.Open(l.file(base))
	if err == nil {
		_ = f.Close() // not even read
	} else if errors.Is(err, fs.ErrNotExist) {
		l.abandon(base)
	}
}
