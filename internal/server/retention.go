package server

import "github.com/hicam/hicam/reducer"

// retentionPolicy refuses old batches only where no other sink could keep them.
func (s *server) retentionPolicy() reducer.RetentionPolicy {
	if s.embedded() && s.opts.EventsFile == "" {
		return reducer.RefusePastRetention
	}
	return reducer.WarnPastRetention
}
