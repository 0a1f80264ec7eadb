package vfstest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/hicam/hicam/internal/vfs"
)

// Harm is a way to damage a file in place, on any file system.
type Harm struct {
	Name string
	// Local says that it touches a single byte.
	Local bool
	Apply func(fsys vfs.FS, name string) error
}

// Harms returns removal, truncation to nothing, to half and to a random size, and the
// flips of some random bits. Each does the same whenever it is applied to the same bytes.
func Harms(rng *rand.Rand, flips int) []Harm {
	harms := []Harm{Removal, Cut(0), Cut(0.5), Cut(rng.Float64())}
	for range flips {
		harms = append(harms, Flip(rng.Float64(), rng.IntN(8)))
	}
	return harms
}

// Removal removes a file, durably.
var Removal = Harm{Name: "removed", Apply: func(fsys vfs.FS, name string) error {
	return errors.Join(fsys.Remove(name), fsys.SyncDir(filepath.Dir(name)))
}}

// Cut truncates a file to a share of its size.
func Cut(share float64) Harm {
	return Harm{Name: fmt.Sprintf("cut to %.3f", share), Apply: edit(share, vfs.File.Truncate)}
}

// Flip inverts one bit of the byte at a share of a file's size.
func Flip(share float64, bit int) Harm {
	return Harm{Name: fmt.Sprintf("bit %d flipped at %.3f", bit, share), Local: true, Apply: edit(share, func(f vfs.File, at int64) error {
		var b [1]byte
		if _, err := f.ReadAt(b[:], at); err != nil {
			return err
		}
		_, err := f.WriteAt([]byte{b[0] ^ 1<<bit}, at)
		return err
	})}
}

// edit applies change at a share of a file's size, unless the file is empty.
func edit(share float64, change func(f vfs.File, at int64) error) func(vfs.FS, string) error {
	return func(fsys vfs.FS, name string) error {
		f, err := fsys.Open(name)
		if err != nil {
			return err
		}
		size, err := f.Size()
		if err == nil && size > 0 {
			err = change(f, int64(share*float64(size)))
		}
		return errors.Join(err, f.Sync(), f.Close())
	}
}
