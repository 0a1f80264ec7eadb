package e2e

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// manualGo is the program around a Go snippet: what its reader is taken to have.
const manualGo = `package snippet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/uber-go/tally/v4"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/fsclient"
	"github.com/hicam/hicam/reporter"
	"github.com/hicam/hicam/sink"
)

var (
	ctx                                        context.Context
	appID, containerID, userID, path, from, to string
	n                                          int64
	tags                                       map[string]string
	brokers                                    []string
	saved                                      []byte
	pool                                       *x509.CertPool
	currentToken, currentPassword              func() string
	storeInOneTransaction                      func([]sink.Event, []byte) error
	meter                                      *fsclient.Meter
	client                                     *hdfs.Client
)

func _() error {
//line %s:1
%s
	return nil
}`

func TestManualGoCompiles(t *testing.T) {
	files := token.NewFileSet()
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}")
	for _, spec := range orFail(parser.ParseFile(files, "", manualGo, parser.ImportsOnly))(t).Imports {
		list.Args = append(list.Args, strings.Trim(spec.Path.Value, `"`))
	}
	list.Dir = filepath.Join(services.Checkout(), "e2e")
	exports := map[string]string{}
	for line := range strings.Lines(mustOutput(t, list)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	checker := types.Config{
		Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }),
		Error: func(err error) {
			// A snippet may leave its results to the reader.
			if !strings.Contains(err.Error(), "and not used") {
				t.Error(err)
			}
		},
	}
	checked := 0
	for _, page := range readManual(t) {
		for _, snippet := range page.written("go") {
			file := orFail(parser.ParseFile(files, "", fmt.Sprintf(manualGo, page.path, snippet), 0))(t)
			_, _ = checker.Check("snippet", files, []*ast.File{file}, nil)
			checked++
		}
	}
	if checked == 0 {
		t.Error("the manual has no Go")
	}
}

// manualJava is the same for the Java snippets of one page, which follow each other.
const manualJava = `import com.uber.m3.tally.RootScopeBuilder;
import com.uber.m3.tally.Scope;
import io.hicam.reporter.*;
import io.hicam.tally.*;
import java.util.*;

final class Snippet {
  static void run(String appId, String directory, long n) throws Exception {
%s
  }
}`

func TestManualJavaCompiles(t *testing.T) {
	snippets := readManualPage(t, "docs/clients/java.md").written("java")
	if len(snippets) == 0 {
		t.Fatal("the page has no Java")
	}
	source := filepath.Join(t.TempDir(), "Snippet.java")
	if err := os.WriteFile(source, fmt.Appendf(nil, manualJava, strings.Join(snippets, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	build := builtJVM(t)
	compileJava(t, build.jar+string(os.PathListSeparator)+build.libraries, source)
}
