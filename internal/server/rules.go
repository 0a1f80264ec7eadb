package server

import (
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/reducer"
)

// ReadRules reads a configuration file, or gives the defaults if file is empty.
func ReadRules(file string) (*reducer.Rules, error) {
	if file == "" {
		return reducer.ParseRules("", nil)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return reducer.ParseRules(file, data)
}

type reloader struct {
	*server
	ok prometheus.Gauge
}

func (s *server) newReloader() reloader {
	ok := promauto.With(s.registry).NewGauge(prometheus.GaugeOpts{
		Name: "hicam_config_last_reload_successful", Help: "0 if the last reload failed, so that older rules still apply.",
	})
	ok.Set(1)
	return reloader{s, ok}
}

func (r reloader) reload() {
	if r.opts.Config == "" {
		r.log.Warn("nothing to reload: there is no --config")
		return
	}
	rules, err := ReadRules(r.opts.Config)
	if err != nil {
		r.ok.Set(0)
		r.log.Error("could not reload the configuration; the old rules stay", "error", err)
		return
	}
	r.reducer.SetRules(rules)
	r.ok.Set(1)
	r.log.Info("reloaded the configuration", "file", r.opts.Config)
}
