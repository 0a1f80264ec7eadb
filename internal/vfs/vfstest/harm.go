package vfstest

import (
	"errors"
	"fmt"
	"math/rand/v2"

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
	harms := []Harm{{Name: "removed", Apply: vfs.FS.Remove}}
	for _, share := range []float64{0, 0.5, rng.Float64()} {
		harms = append(harms, Harm{Name: fmt.Sprintf("cut to %.3f", share), Apply: edit(share, vfs.File.Truncate)})
	}
	for range flips {
		share, bit := rng.Float64(), rng.IntN(8)
		harms = append(harms, Harm{fmt.Sprintf("bit %d flipped at %.3f", bit, share), true, edit(share, func(f vfs.File, at int64) error {
			var b [1]byte
			if _, err := f.ReadAt(b[:], at); err != nil {
				return err
			}
			_, err := f.WriteAt([]byte{b[0] ^ 1<<bit}, at)
			return err
		})})
	}
	return harms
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
