// Package damage is what every part of the data directory does on finding one of
// its files damaged: it counts the finding, and keeps the bytes that it skips.
package damage

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/internal/vfs"
)

// Dir is the folder, in a reducer's or a store's directory, for what is set aside.
const Dir = "damaged"

// NewCounter registers one part's series of hicam_damage_total. The registry may be nil.
func NewCounter(registry prometheus.Registerer, part string) prometheus.Counter {
	return promauto.With(registry).NewCounter(prometheus.CounterOpts{
		Name:        "hicam_damage_total",
		Help:        "Times that a part of the data directory was found damaged, and went on without what it had lost.",
		ConstLabels: prometheus.Labels{"part": part},
	})
}

// Name returns a file's name for data from a position of a log. Finding the same damage
// again gives the same name, and other damage at that position gives another.
func Name(log string, pos int64, data []byte) string {
	return fmt.Sprintf("%s-%016x-%08x", strings.ReplaceAll(log, "/", "-"), pos, crc32.ChecksumIEEE(data))
}

// SetAside saves data under a name in dir's folder [Dir], and says for the log what
// became of it. A failure, as on a full disk, must not keep the caller from going on.
func SetAside(fsys vfs.FS, dir, name string, data []byte) string {
	if len(data) == 0 {
		return "nothing is left"
	}
	file := filepath.Join(dir, Dir, name)
	err := fsys.MakeDir(filepath.Dir(file))
	if err == nil {
		err = vfs.WriteFile(fsys, file, data)
	}
	if err != nil {
		_ = fsys.Remove(file + ".tmp") // if there is one, it takes the last of the disk
		return "not kept: " + err.Error()
	}
	return file
}
