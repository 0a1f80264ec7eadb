// Package shapes gives a wrapper the methods of the file inside it, and no others. Callers such as
// io.Copy and http.ServeContent choose their way by a file's methods, and Go can make a set of
// methods only from a type that is written out: hence one generated type for each combination.
package shapes

import (
	"io"
	"io/fs"
)

//go:generate go run generate.go

// File is a wrapper with all the methods.
type File interface {
	systemFile
	io.Seeker
	io.ReaderAt
	io.WriterAt
	io.WriterTo
	io.ReaderFrom
}

// Each of these is combined with every choice of the other five methods.
type (
	reader    interface{ fs.File }
	directory interface{ fs.ReadDirFile }
	writer    interface {
		io.WriteCloser
		Stat() (fs.FileInfo, error)
		Sync() error
		Flush() error
	}
	readWriter interface {
		reader
		writer
	}
	systemFile interface { // such as an os.File, which may turn out to be either
		directory
		writer
	}
)

// Like returns whole with those methods hidden that inner, a reader or a writer, lacks.
func Like(inner any, whole File) io.Closer {
	var shape int
	for bit, present := range [...]bool{
		has[io.Seeker](inner), has[io.ReaderAt](inner), has[io.WriterAt](inner), has[io.WriterTo](inner), has[io.ReaderFrom](inner),
	} {
		if present {
			shape |= 1 << bit
		}
	}
	switch {
	case has[io.Writer](inner) && has[fs.ReadDirFile](inner):
		return asSystemFile(shape, whole)
	case has[io.ReadWriter](inner):
		return asReadWriter(shape, whole)
	case has[io.Writer](inner):
		return asWriter(shape, whole)
	case has[fs.ReadDirFile](inner):
		return asDirectory(shape, whole)
	default:
		return asReader(shape, whole)
	}
}

func has[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// Whole returns what Like made v of, or nil if it did not make v. A user's type that embeds such a
// value is not one, since it embeds it as an interface of exported methods.
func Whole(v any) File {
	if s, ok := v.(interface{ whole() File }); ok {
		return s.whole()
	}
	return nil
}

type origin struct{ file File }

func (o origin) whole() File { return o.file }
