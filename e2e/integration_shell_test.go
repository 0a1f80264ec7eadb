//go:build integrations

package e2e

import (
	"encoding/json"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// sqlShell is a JVM that runs statements for a test: FlinkShell or HiveShell of testdata.
type sqlShell struct {
	t        *testing.T
	requests io.Writer
	replies  *json.Decoder
}

func startSQLShell(t *testing.T, source, mainClass string, classpath ...string) sqlShell {
	t.Helper()
	dir := t.TempDir()
	classes := compileJava(t, strings.Join(classpath, string(os.PathListSeparator)), filepath.Join("testdata", source))
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	java := javaWith(t, []string{classes}, mainClass)
	java.Stderr = log
	java.Env = append(java.Env, "JDK_JAVA_OPTIONS=-Xmx1g -XX:ReservedCodeCacheSize=256m -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Djava.io.tmpdir="+dir)
	requests, err := java.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, err := java.StdoutPipe()
	if err == nil {
		err = java.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = java.Wait(), log.Close() // the test's context has killed it
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the log of %s:\n%s", mainClass, text)
		}
	})
	return sqlShell{t, requests, json.NewDecoder(replies)}
}

// do returns rows in which NULL is "".
func (s sqlShell) do(verb string, args ...string) (rows [][]string) {
	s.t.Helper()
	err := json.NewEncoder(s.requests).Encode(append([]string{verb}, args...))
	if err == nil {
		err = s.replies.Decode(&rows)
	}
	if err != nil {
		s.t.Fatalf("%s failed, and the shell's log says why: %v", verb, err)
	}
	return rows
}

// shippedFile returns a file of integrations/engine.
func shippedFile(t *testing.T, engine, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(services.Checkout(), "integrations", engine, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var sqlComment = regexp.MustCompile(`(?m)(^| )-- .*$`)

// shippedStatements reads files of integrations/engine, and replaces text in them, which must be there.
func shippedStatements(t *testing.T, engine string, replace map[string]string, files ...string) (statements []string) {
	t.Helper()
	var script string
	for _, file := range files {
		script += sqlComment.ReplaceAllString(shippedFile(t, engine, file), "")
	}
	for old, text := range replace {
		if !strings.Contains(script, old) {
			t.Fatalf("%s is not in %v", old, files)
		}
		script = strings.ReplaceAll(script, old, text)
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(script, ";\n"), ";\n") {
		statements = append(statements, strings.TrimSpace(statement))
	}
	return statements
}

// answerOfRows takes each row's last cell as the value of the others.
func answerOfRows(t *testing.T, rows [][]string) rigAnswer {
	t.Helper()
	groups := rigAnswer{}
	for _, row := range rows {
		group := strings.Join(row[:len(row)-1], " | ")
		if _, twice := groups[group]; twice {
			t.Errorf("%.200q has a second row", group)
		}
		groups[group] = row[len(row)-1]
	}
	return groups
}

// wantRanking also checks that the largest value comes first.
func wantRanking(t *testing.T, what string, rows [][]string, want rigAnswer) {
	t.Helper()
	wantRigAnswer(t, what, answerOfRows(t, rows), want)
	if !slices.IsSortedFunc(rows, func(a, b []string) int { return exactNumber(t, b[len(b)-1]).Cmp(exactNumber(t, a[len(a)-1])) }) {
		t.Errorf("%s is out of order: %q", what, rows)
	}
}

func exactNumber(t *testing.T, text string) *big.Rat {
	t.Helper()
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is no number", text)
	}
	return n
}

func addToGroup(t *testing.T, groups rigAnswer, group, value string) {
	t.Helper()
	sum := exactNumber(t, value)
	if before, ok := groups[group]; ok {
		sum.Add(sum, exactNumber(t, before))
	}
	groups[group] = sum.RatString()
}

// activeUserTotals is the answer to a shipped active-users.sql, by "period | first day | id type".
func activeUserTotals(g *integrationRig) rigAnswer {
	want := rigAnswer{}
	for group, count := range g.Totals() {
		if period, ok := strings.CutPrefix(group, "active_users |  | "); ok {
			want[period+" | uuid"] = count
		}
	}
	return want
}
