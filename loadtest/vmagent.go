package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hicam/hicam/internal/ports"
)

// Dropping the labels on the way in gives the same sums as "without", for less.
// With the default staleness, a flush that runs late drops sums unsent.
const vmagentRules = `- interval: %s
  outputs: [sum_samples]
  drop_input_labels: [container, host]
  keep_metric_names: true
  staleness_interval: 10m
  no_align_flush_to_interval: true
`

func (c *ingestCmd) runVmagent(ctx context.Context, w *workload, dir string) (result, error) {
	r := result{server: peerName, format: "remote write", series: w.series(), points: c.Points}
	if err := os.WriteFile(filepath.Join(dir, "rules.yaml"), fmt.Appendf(nil, vmagentRules, flushInterval), 0o600); err != nil {
		return r, err
	}
	l := newLedger(w, false)
	receiver := httptest.NewServer(http.HandlerFunc(func(res http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err == nil {
			err = observeRemoteWrite(l, body)
		}
		if err != nil {
			http.Error(res, err.Error(), http.StatusBadRequest) // vmagent logs it, and the check fails
		}
	}))
	defer receiver.Close()
	addr, err := ports.Reserve()
	if err != nil {
		return r, err
	}
	args := []string{"-httpListenAddr=" + addr, "-streamAggr.config=rules.yaml", "-remoteWrite.url=" + receiver.URL,
		"-remoteWrite.forcePromProto", "-remoteWrite.tmpDataPath=queue", "-loggerLevel=WARN"}
	p, err := startProcess(ctx, dir, "http://"+addr+"/ready", c.VmagentEnv, c.Vmagent, append(args, c.VmagentArg...)...)
	if err != nil {
		return r, err
	}
	defer p.kill()

	t := target{"http://" + addr + "/api/v1/write", http.Header{
		"Content-Type": {"application/x-protobuf"}, "Content-Encoding": {"snappy"}, "X-Prometheus-Remote-Write-Version": {"0.1.0"},
	}, remoteWriteEncoders(w)}
	if r.elapsed, err = send(ctx, l, t, c.Connections, c.Rate); err != nil {
		return r, p.explain(err)
	}
	// Its shutdown may leave output queued on disk. So it idles until its next
	// flush has arrived and is then killed, which charges it for nothing more.
	for deadline := time.Now().Add(6 * flushInterval); !l.settled() && time.Now().Before(deadline); {
		if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return r, err
		}
	}
	if r.usage, err = p.stop(syscall.SIGKILL); err == nil {
		r.events, err = l.check()
	}
	return r, p.explain(err)
}

// observeRemoteWrite enters the samples of one request in the ledger.
func observeRemoteWrite(l *ledger, body []byte) error {
	plain, err := s2.Decode(nil, body)
	if err != nil {
		return err
	}
	labels := map[string]string{}
	var values []float64
	return eachField(plain, func(field protowire.Number, series []byte) error {
		if field != writeSeries {
			return nil
		}
		clear(labels)
		values = values[:0]
		err := eachField(series, func(field protowire.Number, message []byte) error {
			var parts [3][]byte // a label and a sample both have the fields 1 and 2
			err := eachField(message, func(field protowire.Number, value []byte) error {
				if int(field) < len(parts) {
					parts[field] = value
				}
				return nil
			})
			switch field {
			case seriesLabels:
				labels[string(parts[labelName])] = string(parts[labelValue])
			case seriesSample:
				bits, _ := protowire.ConsumeFixed64(parts[sampleValue]) // 0 if absent
				values = append(values, math.Float64frombits(bits))
			}
			return err
		})
		for _, v := range values {
			l.observe(labels["__name__"], labels, int64(v)) // the sums stay far below 2^53
		}
		return err
	})
}

// eachField visits a protobuf message. A value comes without its length, if it has one.
func eachField(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		field, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		size := protowire.ConsumeFieldValue(field, kind, message[n:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		value := message[n : n+size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(field, value); err != nil {
			return err
		}
		message = message[n+size:]
	}
	return nil
}
