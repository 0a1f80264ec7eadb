package released

import (
	"fmt"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const root = "../.."

func TestReleasedGoAPI(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: root}, publicFolders(t)...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the packages:", err)
	}
	var entries []string
	for _, p := range loaded {
		if p.Name == "main" {
			continue
		}
		l := lister{t: t, pkg: p.Types}
		for _, name := range p.Types.Scope().Names() {
			l.object(p.Types.Scope().Lookup(name))
		}
		entries = append(entries, l.entries...)
	}
	Check(t, "testdata/go.txt", entries)
}

// publicFolders opens each file of Go, so that the test cache sees a change in any.
func publicFolders(t *testing.T) (folders []string) {
	tree := os.DirFS(root)
	if err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			_, noModule := fs.Stat(tree, name+"/go.mod")
			if base := entry.Name(); noModule == nil || base[0] == '.' || slices.Contains([]string{"internal", "testdata", "target"}, base) {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.PackageClauseOnly)
			if err == nil && file.Name.Name != "main" {
				folders = append(folders, "./"+path.Dir(name))
			}
			return err
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return slices.Compact(folders)
}

// A lister gives each name, field and method a line of its own, so that adding one changes no other.
type lister struct {
	t       *testing.T
	pkg     *types.Package
	entries []string
}

func (l *lister) add(format string, args ...any) {
	l.entries = append(l.entries, l.pkg.Name()+"."+fmt.Sprintf(format, args...))
}

func (l *lister) object(o types.Object) {
	if !o.Exported() {
		return
	}
	switch o := o.(type) {
	case *types.Const:
		l.add("%s: const %s = %s", o.Name(), l.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		if l.add("%s: var %s", o.Name(), l.text(o.Type())); !strings.HasPrefix(o.Name(), "Err") {
			l.t.Errorf("%s: any importer could change it", o)
		}
	case *types.Func:
		l.add("%s: %s", o.Name(), l.text(o.Type()))
	case *types.TypeName:
		l.namedType(o.Name(), o.Type())
	}
}

func (l *lister) namedType(name string, typ types.Type) {
	switch u := typ.Underlying().(type) {
	case *types.Struct:
		l.add("%s: type struct", name)
		l.fields(name, u)
	case *types.Interface: // on one line, since a new method would break whoever implements it
		var methods []string
		for m := range u.Methods() {
			if m.Exported() {
				methods = append(methods, m.Name()+strings.TrimPrefix(l.text(m.Type()), "func"))
			}
		}
		if len(methods) < u.NumMethods() {
			methods = append(methods, "sealed")
		}
		l.add("%s: type interface{%s}", name, strings.Join(methods, "; "))
	default:
		l.add("%s: type %s", name, l.text(u))
	}
	for m := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		receiver := name
		if types.NewMethodSet(typ).Lookup(l.pkg, m.Obj().Name()) == nil {
			receiver = "*" + name
		}
		if m.Obj().Exported() {
			l.add("%s.%s: method (%s) %s", name, m.Obj().Name(), receiver, l.text(m.Type()))
		}
	}
}

func (l *lister) fields(name string, s *types.Struct) {
	keyed := false
	for i := range s.NumFields() {
		f := s.Field(i)
		if !f.Exported() {
			keyed = true
			continue
		}
		line := fmt.Sprintf("%s.%s: field %s", name, f.Name(), l.text(f.Type()))
		if f.Embedded() {
			line += ", embedded"
		}
		if key, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
			line += ", json " + key
		}
		l.add("%s", line)
	}
	if !keyed && (strings.HasSuffix(name, "Options") || strings.HasSuffix(name, "Config")) {
		l.t.Errorf("%s.%s needs an unexported field, or a new option would break literals without keys", l.pkg.Name(), name)
	}
}

// text leaves out the names of parameters, which are no promise.
func (l *lister) text(typ types.Type) string {
	return types.TypeString(unnamed(typ), func(p *types.Package) string {
		if strings.Contains(p.Path()+"/", "/internal/") {
			l.t.Errorf("%s: the type %s names a package that users cannot import", l.pkg.Name(), typ)
		}
		if p == l.pkg {
			return ""
		}
		// A library's next major version has the same name, but other types.
		if host, _, _ := strings.Cut(p.Path(), "/"); strings.Contains(host, ".") && path.Dir(p.Path()) != path.Dir(l.pkg.Path()) {
			return p.Path()
		}
		return p.Name()
	})
}

func unnamed(typ types.Type) types.Type {
	sig, ok := typ.(*types.Signature)
	if !ok || sig.TypeParams().Len() > 0 { // those cannot be bound to a second signature
		return typ
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(sig.Params()), strip(sig.Results()), sig.Variadic())
}
