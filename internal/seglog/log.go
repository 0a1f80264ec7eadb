// Package seglog is an append-only log of opaque, checksummed records, kept in
// segment files. It serves the journal, the outbox and the memory of batch ids.
//
// A position counts the bytes of all records before it, headers included, and
// never moves. [Log.Append] writes a record and [Log.Sync] makes it durable;
// callers that wait at the same time share one fsync. A Log is safe for
// concurrent use.
//
// A failed write, as on a full disk, is undone, and the log stays usable. A
// failed fsync leaves the disk's state unknown, so it ends all writing until the
// log is opened again.
//
// Damage costs only the records that it touches. [Log.Read] stops there with a
// [CorruptError] that says where the next intact record is, and [Log.Salvage]
// goes on from there. A damaged segment header costs nothing.
//
// A segment is named after its first position, as 16 hex digits and ".log".
// All numbers are little-endian uint32, and checksums are CRC-32C:
//
//	segment: "HLOG" | version | salt | checksum of these | record... | zeros
//	record:  length | unsynced | checksum of payload | checksum of these | payload
//
// A record header's checksum starts from the salt xor its position's low 32
// bits. Unsynced is how many bytes before the record were not yet durable when
// it was written, which lets [Open] tell a torn tail from damage.
package seglog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"path/filepath"
	"sync"

	"github.com/hicam/hicam/internal/vfs"
)

const (
	segmentBytes = 32 << 20
	// Trim ends the segment being written once this much of it is unwanted.
	wasteBytes = 1 << 20
)

// Log is an open log.
type Log struct {
	fs  vfs.FS
	dir string

	mu      sync.Mutex
	idle    *sync.Cond // signalled when syncing becomes false
	bases   []int64    // the first position of each segment, ascending
	active  vfs.File   // the last segment, or nil if the next Append starts one
	salt    salt
	end     int64
	synced  int64
	syncing bool
	err     error
	scratch []byte
}

func (l *Log) file(base int64) string { return filepath.Join(l.dir, fmt.Sprintf("%016x.log", base)) }

func offset(base, pos int64) int64 { return pos - base + segmentHeaderSize }

func (l *Log) last() int64 { return l.bases[len(l.bases)-1] }

// Start returns the position of the oldest record that is kept.
func (l *Log) Start() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.bases) == 0 {
		return l.end
	}
	return l.bases[0]
}

// End returns the position after the newest record.
func (l *Log) End() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Synced returns the position up to which the log is durable.
func (l *Log) Synced() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced
}

// Err returns the failure that ended writing, if there was one.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Append writes one record, made of parts and not empty, and returns the
// position after it.
func (l *Log) Append(parts ...[]byte) (end int64, err error) {
	var h recordHeader
	for _, p := range parts {
		h.length += uint32(len(p))
		h.checksum = crc32.Update(h.checksum, castagnoli, p)
	}
	if h.length == 0 {
		return 0, errors.New("a log record cannot be empty")
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for l.err == nil && l.active != nil && l.end-l.last() >= segmentBytes {
		l.seal()
	}
	if l.err != nil {
		return 0, l.err
	}
	if l.active == nil {
		if err := l.startSegment(); err != nil {
			return 0, err
		}
	}
	h.unsynced = uint32(min(l.end-l.synced, math.MaxUint32))
	start := offset(l.last(), l.end)
	if err := l.write(start, h, parts); err != nil {
		l.fail(l.active.Truncate(start))
		return 0, err
	}
	l.end += recordHeaderSize + int64(h.length)
	return l.end, nil
}

func (l *Log) write(at int64, h recordHeader, parts [][]byte) error {
	l.scratch = h.append(l.scratch[:0], l.salt, l.end)
	n, err := l.active.WriteAt(l.scratch, at)
	for i := 0; err == nil && i < len(parts); i++ {
		at += int64(n)
		n, err = l.active.WriteAt(parts[i], at)
	}
	return err
}

// Sync returns once the log is durable up to end. If it fails, the records that
// were not durable are gone, as far as the disk still obeys.
func (l *Log) Sync(end int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.synced < end && l.err == nil {
		l.syncStep()
	}
	if l.synced >= end {
		return nil
	}
	return l.err
}

// syncStep runs an fsync, or waits for the one that is running. It lets go of
// the lock meanwhile, so the caller must look at the state again.
func (l *Log) syncStep() {
	if l.syncing {
		l.idle.Wait()
		return
	}
	f, end := l.active, l.end
	l.syncing = true
	l.mu.Unlock()
	err := f.Sync()
	l.mu.Lock()
	l.syncing = false
	l.idle.Broadcast()
	l.finishSync(end, err)
}

func (l *Log) finishSync(end int64, err error) {
	if err == nil {
		l.synced = end
		return
	}
	l.fail(err)
	// The page cache may show a restarted process records that the disk never
	// got. If this fails too, there is nothing left to try.
	_ = l.active.Truncate(offset(l.last(), l.synced))
}

// fail ends all writing, unless err is nil.
func (l *Log) fail(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("%s takes no more writes until a restart, because the disk failed: %w", l.dir, err)
	}
}

// Close makes the log durable and releases it.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.active != nil {
		l.seal()
	}
	err := l.err
	l.err = fmt.Errorf("%s is closed", l.dir)
	return err
}
