package shapes

import (
	"io"
	"io/fs"
	"testing"
)

func methods(v any) [8]bool {
	return [...]bool{
		has[io.Seeker](v), has[io.ReaderAt](v), has[io.WriterAt](v), has[io.WriterTo](v), has[io.ReaderFrom](v),
		has[io.Reader](v), has[io.Writer](v), has[fs.ReadDirFile](v),
	}
}

func TestEveryShapeIsDifferentAndIsMirrored(t *testing.T) {
	whole, seen := &struct{ File }{}, map[[8]bool]bool{}
	for _, as := range []func(int, File) io.Closer{asReader, asDirectory, asWriter, asReadWriter, asSystemFile} {
		for shape := range 32 {
			inner := as(shape, nil)
			outer := Like(inner, whole)
			if methods(outer) != methods(inner) || Whole(outer) != whole {
				t.Errorf("%T became %T", inner, outer)
			}
			seen[methods(inner)] = true
		}
	}
	if len(seen) != 5*32 {
		t.Errorf("%d shapes", len(seen))
	}
}
