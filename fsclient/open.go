package fsclient

import (
	"io"

	"github.com/hicam/hicam/fsclient/internal/dirs"
)

// Open calls open(name), which is a function such as [os.Open] or an HDFS client's Open, and returns
// the file metered as by [Meter.Reader]. The store is where names are, like "hdfs://nn1"; it is empty
// for local files.
func Open[F io.ReadCloser](m *Meter, store, name string, open func(string) (F, error)) (io.ReadCloser, error) {
	return opened[io.ReadCloser](m, callOpen, store, name, open)
}

// Create is [Open] for a new file, which is metered as by [Meter.Writer].
func Create[F io.WriteCloser](m *Meter, store, name string, create func(string) (F, error)) (io.WriteCloser, error) {
	return opened[io.WriteCloser](m, callCreate, store, name, create)
}

// Append is [Create] for a file that exists.
func Append[F io.WriteCloser](m *Meter, store, name string, open func(string) (F, error)) (io.WriteCloser, error) {
	return opened[io.WriteCloser](m, callAppend, store, name, open)
}

func opened[R, F io.Closer](m *Meter, c call, store, name string, open func(string) (F, error)) (result R, err error) {
	var f io.Closer
	if m == nil {
		f, err = open(name)
	} else {
		at := dirs.Locate(store, name)
		if f, err = timed(&m.calls(at.Scheme)[c], func() (F, error) { return open(name) }); err == nil {
			f = m.wrap(f, at)
		}
	}
	if err == nil {
		result = f.(R)
	}
	return result, err
}

// Reader meters a file that is open already. Its location is a local path, or like
// "hdfs://nn1/trips/part-0"; credentials and a query are left out of the tag.
//
// The result has Read, Write, Seek, ReadAt, WriteAt, WriteTo and ReadFrom exactly if r has them. It is
// also an [io/fs.File], whose Stat fails if r has none. A file that is metered already is returned as
// it is.
func (m *Meter) Reader(r io.ReadCloser, location string) io.ReadCloser {
	if m == nil || r == nil {
		return r
	}
	return m.wrap(r, dirs.Locate("", location)).(io.ReadCloser)
}

// Writer is [Meter.Reader] for writing. The result also has Sync and Flush, which do nothing if w
// lacks them.
func (m *Meter) Writer(w io.WriteCloser, location string) io.WriteCloser {
	if m == nil || w == nil {
		return w
	}
	return m.wrap(w, dirs.Locate("", location)).(io.WriteCloser)
}

// Unwrap returns the file inside a metered one, for methods such as Chmod or SetDeadline. Any other
// file is returned as it is. Bytes that go through the result are not counted.
func Unwrap(f io.Closer) io.Closer {
	if metered := meteredFile(f); metered != nil {
		return metered.inner
	}
	return f
}
