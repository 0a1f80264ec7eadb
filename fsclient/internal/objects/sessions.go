package objects

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// maxSessions is how many resumable uploads may begin or go on between two chunks of another
// before the name of that one is forgotten.
const maxSessions = 1024

// sessions has the keys of resumable uploads, whose chunks need carry only an id. Uploads are often
// abandoned without a word, so ids age out in two generations and are never removed one by one.
type sessions struct {
	mu            sync.Mutex
	recent, older map[string]string
}

// Answered lets the later chunks of a resumable upload be known by the key with which it began.
func (s *Stores) Answered(op Operation, resp *http.Response) {
	if op.framing != sessionStart {
		return
	}
	location, err := url.Parse(cmp.Or(resp.Header.Get("Location"), resp.Header.Get("X-Goog-Upload-Url")))
	if err != nil {
		return
	}
	if id, key := location.Query().Get("upload_id"), op.Key(); id != "" && key != "" {
		s.sessions.mu.Lock()
		defer s.sessions.mu.Unlock()
		s.sessions.put(strings.Clone(id), strings.Clone(key))
	}
}

func (s *sessions) key(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, ok := s.recent[id]
	if !ok {
		if key, ok = s.older[id]; ok {
			s.put(id, key)
		}
	}
	return key
}

func (s *sessions) put(id, key string) {
	if s.recent == nil || len(s.recent) == maxSessions {
		s.older, s.recent = s.recent, map[string]string{}
	}
	s.recent[id] = key
}
