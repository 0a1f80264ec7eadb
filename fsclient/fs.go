package fsclient

import (
	"io/fs"

	"github.com/hicam/hicam/fsclient/internal/dirs"
)

// FS meters a file system and the files that it opens, as by [Meter.Reader]. The location is that
// of its root: a local path, or like "hdfs://nn1/warehouse".
//
// The result has ReadDir, ReadFile, Stat, Glob and Sub, which use those of fsys where it has them. It
// has ReadLink and Lstat exactly if fsys does. One that is metered already is returned as it is.
func (m *Meter) FS(fsys fs.FS, location string) fs.FS {
	if m == nil || fsys == nil {
		return fsys
	}
	return m.wrapFS(fsys, dirs.Locate("", location))
}

func (m *Meter) wrapFS(inner fs.FS, root dirs.Location) fs.FS {
	f := &meteredFS{m, inner, root, m.calls(root.Scheme)}
	switch inner := inner.(type) {
	case *meteredFS, *meteredLinkFS:
		return inner
	case fs.ReadLinkFS:
		return &meteredLinkFS{f, inner}
	}
	return f
}

type meteredFS struct {
	meter *Meter
	inner fs.FS
	root  dirs.Location
	calls *schemeCalls
}

func (f *meteredFS) Open(name string) (fs.File, error) {
	inner, err := timed(&f.calls[callOpen], func() (fs.File, error) { return f.inner.Open(name) })
	if err != nil {
		return inner, err
	}
	return f.meter.wrap(inner, f.root.Join(name)).(fs.File), nil
}

func (f *meteredFS) ReadFile(name string) ([]byte, error) {
	inner, ok := f.inner.(fs.ReadFileFS)
	if !ok {
		return fs.ReadFile(struct{ fs.FS }{f}, name)
	}
	data, err := timed(&f.calls[callRead], func() ([]byte, error) { return inner.ReadFile(name) })
	if len(data) > 0 {
		f.meter.fileBytes(f.root.Store, f.root.Join(name).Path, callRead).Add(int64(len(data)))
	}
	return data, err
}

func (f *meteredFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return timed(&f.calls[callList], func() ([]fs.DirEntry, error) { return fs.ReadDir(f.inner, name) })
}

func (f *meteredFS) Glob(pattern string) ([]string, error) {
	return timed(&f.calls[callList], func() ([]string, error) { return fs.Glob(f.inner, pattern) })
}

func (f *meteredFS) Stat(name string) (fs.FileInfo, error) {
	return timed(&f.calls[callStat], func() (fs.FileInfo, error) { return fs.Stat(f.inner, name) })
}

func (f *meteredFS) Sub(dir string) (fs.FS, error) {
	sub, err := fs.Sub(f.inner, dir)
	if err != nil {
		return sub, err
	}
	return f.meter.wrapFS(sub, f.root.Join(dir)), nil
}

type meteredLinkFS struct {
	*meteredFS
	links fs.ReadLinkFS
}

func (f *meteredLinkFS) ReadLink(name string) (string, error) {
	return timed(&f.calls[callStat], func() (string, error) { return f.links.ReadLink(name) })
}

func (f *meteredLinkFS) Lstat(name string) (fs.FileInfo, error) {
	return timed(&f.calls[callStat], func() (fs.FileInfo, error) { return f.links.Lstat(name) })
}
