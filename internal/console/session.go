package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/prometheus/common/model"
)

// A session is the live view's question, and its latest answer.
type session struct {
	Top
	wider  []Top // the questions that Enter has narrowed
	movers *movers
	err    error
	chosen int
}

func (s *session) take(l look) {
	if s.err = l.err; l.err != nil {
		return
	}
	// A row that the user has moved to stays chosen when its rank changes.
	if s.chosen > 0 {
		key := keyOf(s.movers.top[s.chosen].tags, s.tags())
		s.chosen = max(0, slices.IndexFunc(l.movers.top, func(f *flow) bool { return keyOf(f.tags, s.tags()) == key }))
	}
	s.movers = l.movers
}

var (
	tagOfKey = map[rune]string{'a': "app", 'd': "dataset", 'p': "path", 'u': "user", 'o': "owner", 'h': "host", 'l': "link"}
	opOfKey  = map[rune]string{'r': "read", 'w': "write"}
	// nextTag is what one asks about a row, where that is not its apps.
	nextTag = map[string]string{"app": "dataset", "dataset": "path", "owner": "user"}
	ranges  = []string{"1m", "5m", "15m", "1h", "6h", "1d", "7d"}
)

// press reports whether the key has changed the question.
func (s *session) press(event *tcell.EventKey) bool {
	var rows []*flow
	if s.movers != nil {
		rows = s.movers.top
	}
	switch key, r := event.Key(), event.Rune(); {
	case key == tcell.KeyUp || r == 'k':
		s.chosen = max(0, s.chosen-1)
		return false
	case key == tcell.KeyDown || r == 'j':
		s.chosen = max(0, min(len(rows)-1, s.chosen+1))
		return false
	case key == tcell.KeyEnter && len(rows) > 0:
		s.narrow(rows[s.chosen])
	case (key == tcell.KeyEsc || key == tcell.KeyBackspace) && len(s.wider) > 0:
		s.Top, s.wider = s.wider[len(s.wider)-1], s.wider[:len(s.wider)-1]
	case tagOfKey[r] != "":
		s.By = []string{tagOfKey[r]}
	case opOfKey[r] != "" && opOfKey[r] == s.Op:
		s.Op = ""
	case opOfKey[r] != "":
		s.Op = opOfKey[r]
	case r == 'x':
		s.CrossZone = !s.CrossZone
	case r == '+' || r == '-':
		s.stretch(r == '+')
	default:
		return false
	}
	s.movers, s.err, s.chosen = nil, nil, 0
	return true
}

func (s *session) narrow(row *flow) {
	s.wider = append(s.wider, s.Top)
	for _, tag := range s.tags() {
		s.Where = slices.DeleteFunc(slices.Clone(s.Where), func(w string) bool { return strings.HasPrefix(w, tag+"=") })
		s.Where = append(s.Where, tag+"="+row.tags[tag])
	}
	next := cmp.Or(nextTag[s.By[len(s.By)-1]], "app")
	if next == "dataset" && s.movers.metric != "fs.bytes" { // hosts are kept without datasets
		next = "link"
	}
	s.By = []string{next}
}

// stretch goes to the next longer or shorter range.
func (s *session) stretch(longer bool) {
	now, _ := model.ParseDuration(s.Last) // the server has the last word on it
	for _, text := range ranges {
		length, _ := model.ParseDuration(text)
		if longer && length > now {
			s.Last = text
			return
		}
		if !longer && length < now {
			s.Last = text
		}
	}
}
