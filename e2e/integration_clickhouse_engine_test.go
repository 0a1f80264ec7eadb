//go:build integrations

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/services"
)

// clickHouse is chdb, ClickHouse's embedded build, in a process that works in Dir.
type clickHouse struct {
	Dir string

	t        *testing.T
	cmd      *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
}

// chdbPython installs the pinned chdb into the checkout's cache, unless it is there.
func chdbPython(t *testing.T) string {
	t.Helper()
	const requirements = "testdata/clickhouse/requirements.txt"
	pins, err := os.ReadFile(requirements)
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256(pins)
	venv := filepath.Join(services.Checkout(), ".cache", fmt.Sprintf("chdb-%x", sum[:6]))
	python, done := filepath.Join(venv, "bin", "python"), filepath.Join(venv, "installed")
	if _, err := os.Stat(done); err == nil {
		return python
	}
	for _, args := range [][]string{
		{"python3", "-m", "venv", "--clear", venv},
		{python, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", "--requirement", requirements},
	} {
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
	if err := os.WriteFile(done, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return python
}

// startClickHouse applies the tables and queries, and leaves Kafka to the test.
func startClickHouse(t *testing.T) *clickHouse {
	t.Helper()
	c := &clickHouse{Dir: t.TempDir(), t: t}
	t.Cleanup(c.Kill)
	c.Start()
	c.Rows(c.Shipped("tables.sql"))
	c.Rows(c.Shipped("queries.sql"))
	return c
}

func (c *clickHouse) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *clickHouse) Start() {
	c.t.Helper()
	cmd := exec.Command(chdbPython(c.t), filepath.Join(services.Checkout(), "e2e", "testdata", "clickhouse", "engine.py"), "data")
	cmd.Dir, cmd.Stderr = c.Dir, c.t.Output()
	stdin, err := cmd.StdinPipe()
	c.must(err)
	stdout, err := cmd.StdoutPipe()
	c.must(err)
	c.must(cmd.Start())
	c.cmd, c.requests, c.replies = cmd, json.NewEncoder(stdin), json.NewDecoder(stdout)
}

// Kill is kill -9.
func (c *clickHouse) Kill() {
	if c.cmd != nil {
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
		c.cmd = nil
	}
}

// Shipped returns a file of integrations/clickhouse.
func (c *clickHouse) Shipped(name string) string {
	c.t.Helper()
	return shippedFile(c.t, "clickhouse", name)
}

// Try takes parameters as name=value.
func (c *clickHouse) Try(sql string, params ...string) ([][]string, error) {
	c.t.Helper()
	values := map[string]string{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		values[name] = value
	}
	var reply struct {
		Rows  [][]string
		Error string
	}
	c.must(c.requests.Encode(map[string]any{"sql": sql, "params": values}))
	c.must(c.replies.Decode(&reply))
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Rows, nil
}

func (c *clickHouse) Rows(sql string, params ...string) [][]string {
	c.t.Helper()
	rows, err := c.Try(sql, params...)
	if err != nil {
		c.t.Fatalf("%.300s: %v", sql, err)
	}
	return rows
}

// Want compares a query's last column, by its other columns. A group must have one row.
func (c *clickHouse) Want(want rigAnswer, sql string) {
	c.t.Helper()
	wantRigAnswer(c.t, sql, answerOfRows(c.t, c.Rows(sql)), want)
}
