package sets

import "time"

const (
	// A void import counts for nothing, but the request that sent it may still wait to see it complete.
	voidImportsKept = 24 * time.Hour
	// An import that gets no part for this long is reported. Its parts stay.
	abandonedAfter = 7 * 24 * time.Hour
)

// expire drops old windows, void imports and the days outside retention, and reports abandoned imports.
func (s *Store) expire() {
	c, d := s.calendar(), s.state.draft()
	days := 0
	for setID, t := range s.state.Sets {
		for id, sh := range t.Shelves {
			if c.expired(t, id, sh) {
				delete(d.edit(setID).Shelves, id)
				if id.Kind == Day {
					d.edit(setID).regather(id.Day, true)
					days++
				}
			} else if awaitsParts(id, sh) && c.clock.Running.Sub(sh.Import.At) > abandonedAfter {
				d.edit(setID).edit(id).Import.Abandoned = true
				s.metrics.abandoned.Inc()
				s.opts.Logger.Warn("an import has lacked parts for a week, and does not count unless they come",
					"set", setID.Name, "tags", id.Series.tags(), "day", id.Day.String())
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

func awaitsParts(id shelfID, sh *shelf) bool {
	return id.Kind == imported && !sh.Import.Complete && !sh.Import.Abandoned
}

func (c calendar) expired(t *set, id shelfID, sh *shelf) bool {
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
		return id.Day < c.oldest || age > voidImportsKept && t.day(id.Day).voids(id.Series, id.Revision)
	}
	return false
}
