package sets

// expire drops old windows and imports, and the days outside retention.
func (s *Store) expire() {
	c, d := s.calendar(), s.state.draft()
	days := 0
	for setID, t := range s.state.Sets {
		for id, sh := range t.Shelves {
			if !c.expired(id, sh) {
				continue
			}
			delete(d.edit(setID).Shelves, id)
			if id.Kind == Day {
				d.edit(setID).regather(id.Day, true)
				days++
			} else if id.Kind == imported && !sh.Import.Complete {
				s.metrics.abandoned.Inc()
				s.opts.Logger.Warn("deleted an import that never got all its parts", "set", setID.Name, "tags", id.Series.tags(), "day", id.Day.String())
			}
		}
	}
	if days > 0 {
		s.opts.Logger.Info("deleted days of sets that are outside retention", "days", days, "before", c.oldest.String())
	}
	if len(d.edited) > 0 {
		s.install(d)
	}
}

func (c calendar) expired(id shelfID, sh *shelf) bool {
	switch id.Kind {
	case window:
		return c.windowExpired(id)
	case Day:
		return id.Day < c.oldest
	case longTags:
		_, end := Quarter.around(id.Day)
		return end < c.oldest // a day late, for the last day's windows
	case imported:
		age := c.clock.Running.Sub(sh.Import.At)
		return id.Day < c.oldest || age > incompleteImportsKept || sh.Import.Complete && age > completeImportsKept
	}
	return false
}
