package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/hicam/hicam/internal/services"
)

// node is a place for one hicam serve at a time. One fault at a time starts or stops it.
type node struct {
	cluster   *cluster
	name      string
	addr      string // where it listens; only the trial itself goes there directly
	kafka     [brokerCount]*link
	zooKeeper *link
	front     *front // a reducer's
	flags     []string

	id      atomic.Value // string
	tenants int          // reducers that have left from here, each with a data directory of its own

	// changing is held during a start or a stop, when SIGHUP would kill the process.
	changing sync.Mutex
	process  *process
}

// process is one life of a node.
type process struct {
	*os.Process
	exited  chan struct{}
	err     error       // once it has exited
	leaving atomic.Bool // so its exit is no surprise
	metrics map[string]int64
}

func (n *node) logFile() string { return filepath.Join(n.cluster.dir, n.name+".log") }

func (n *node) shiftFile() string { return filepath.Join(n.cluster.dir, n.name+".shift") }

func (n *node) dataDir() string {
	return filepath.Join(n.cluster.dir, fmt.Sprintf("%s.%d", n.name, n.tenants))
}

func (n *node) kafkaGates() (gates []*gate) {
	for _, l := range n.kafka {
		gates = append(gates, &l.gate)
	}
	return gates
}

func (n *node) reducerID() string { return n.id.Load().(string) }

// start returns once the process serves.
func (n *node) start(ctx context.Context) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	log, err := os.OpenFile(n.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd, err := services.Tethered(n.cluster.Hicam, append([]string{"serve", "--listen", n.addr, "--data-dir", n.dataDir()}, n.flags...)...)
	if err != nil {
		return err
	}
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HICAM_CLOCK_SHIFT_FILE=" + n.shiftFile()}, log, log // no other variable gets in
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	n.process = p
	go func() {
		defer close(p.exited)
		if p.err = cmd.Wait(); !p.leaving.Load() {
			n.cluster.abort(n.explain(fmt.Errorf("it exited by itself: %v", p.err)))
		}
	}()

	var status struct{ Reducer struct{ ID string } }
	if err := await(ctx, "an answer", func() error { return n.ask(ctx, "/v1/status", &status) }); err != nil {
		return n.explain(err)
	}
	if n.id.Store(status.Reducer.ID); n.front != nil {
		return n.front.open()
	}
	return nil
}

// stop signals the process and waits for it. Unless killed, it must exit with 0.
func (n *node) stop(ctx context.Context, signal syscall.Signal) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	n.process.leaving.Store(true)
	if err := n.process.Signal(signal); err != nil {
		return n.explain(err)
	}
	return n.awaitExit(ctx, signal == syscall.SIGKILL)
}

func (n *node) awaitExit(ctx context.Context, killed bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-ctx.Done():
		return n.explain(fmt.Errorf("it did not exit: %w", ctx.Err()))
	case <-n.process.exited:
	}
	n.cluster.bank(n.process.metrics)
	if killed {
		return nil
	}
	return n.explain(n.process.err)
}

func (n *node) reload() error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.process == nil || n.process.leaving.Load() {
		return nil // its next start reads the file
	}
	return n.process.Signal(syscall.SIGHUP)
}

// scrape reads the metrics, adding up those of one name, and keeps them for after the exit.
func (n *node) scrape(ctx context.Context) (map[string]int64, error) {
	var metrics map[string]int64
	err := n.get(ctx, "/metrics", func(body io.Reader) error {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(body)
		metrics = map[string]int64{}
		for name, family := range families {
			for _, m := range family.GetMetric() {
				metrics[name] += int64(m.GetCounter().GetValue() + m.GetGauge().GetValue())
			}
		}
		return err
	})
	if err != nil {
		return nil, n.explain(err)
	}
	n.process.metrics = metrics
	return metrics, nil
}

var errNotFound = errors.New("404 Not Found")

func (n *node) ask(ctx context.Context, path string, answer any) error {
	return n.get(ctx, path, func(body io.Reader) error { return json.NewDecoder(body).Decode(answer) })
}

func (n *node) get(ctx context.Context, path string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.addr+path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+readToken)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return read(response.Body)
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w", path, errNotFound)
	}
	text, _ := io.ReadAll(response.Body)
	return fmt.Errorf("%s: %s %s", path, response.Status, text)
}

// explain adds the node's name and the end of its log to an error.
func (n *node) explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(n.logFile())
	return fmt.Errorf("%s: %w; its log ends:\n%s", n.name, err, log[max(0, len(log)-2000):])
}

func (n *node) close() {
	if p := n.process; p != nil {
		p.leaving.Store(true)
		_ = p.Kill() // fails only if it has exited
		<-p.exited
	}
	if n.front != nil {
		n.front.close()
		n.front.transport.CloseIdleConnections()
	}
}
