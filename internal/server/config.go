package server

import (
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hicam/hicam/query"
	"github.com/hicam/hicam/reducer"
)

// ReadConfig reads a configuration file, or gives the defaults if file is empty.
func ReadConfig(file string) (c *query.Config, rules *reducer.Rules, err error) {
	var data []byte
	if file != "" {
		if data, err = os.ReadFile(file); err != nil {
			return nil, nil, err
		}
	}
	if c, err = query.ParseConfig(file, data); err == nil {
		rules, err = reducer.ParseRules(file, data)
	}
	return c, rules, err
}

type reloader struct {
	*server
	ok prometheus.Gauge
}

func (s *server) newReloader() reloader {
	ok := promauto.With(s.registry).NewGauge(prometheus.GaugeOpts{
		Name: "hicam_config_last_reload_successful", Help: "0 if the last reload failed, so that older settings still apply.",
	})
	ok.Set(1)
	return reloader{s, ok}
}

func (r reloader) reload() {
	if r.opts.Config == "" {
		r.log.Warn("nothing to reload: there is no --config")
		return
	}
	c, rules, err := ReadConfig(r.opts.Config)
	if err != nil {
		r.ok.Set(0)
		r.log.Error("could not reload the configuration; the old settings stay", "error", err)
		return
	}
	if r.config.Store(c); r.reducer != nil {
		r.reducer.SetRules(rules)
	}
	if r.query != nil {
		r.query.SetConfig(c)
	}
	r.ok.Set(1)
	r.log.Info("reloaded the configuration", "file", r.opts.Config)
}
