package sets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/wire"
)

// An importRequest is the query of POST /v1/distinct/import, checked.
type importRequest struct {
	name           string
	tags           map[string]string
	day            day
	from, to       time.Time
	replace, check bool

	types  []bitmapagg.IDType // that the set takes; any, if there are none
	pinned bool
}

func (c calendar) parseImport(st *state, query string) (req importRequest, err error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return req, err
	}
	for key, list := range values {
		if !slices.Contains([]string{"name", "tag", "day", "ids", "replace", "check"}, key) {
			return req, fmt.Errorf("unknown parameter %.60q; this route takes name, day, tag, ids, replace and check", key)
		}
		if len(list) > 1 && key != "tag" {
			return req, fmt.Errorf("%s is given more than once", key)
		}
	}
	for key, flag := range map[string]*bool{"replace": &req.replace, "check": &req.check} {
		if *flag, err = strconv.ParseBool(cmp.Or(values.Get(key), "false")); err != nil {
			return req, fmt.Errorf("%s is true or false, not %.40q", key, values.Get(key))
		}
	}
	req.name = values.Get("name")
	if req.tags, err = parseTags(values["tag"]); err != nil {
		return req, err
	}
	if err := cmp.Or(checkSeries(req.name, req.tags), req.setDay(c, values.Get("day"))); err != nil {
		return req, err
	}
	req.types = st.idTypes(req.name)
	if pin, err := bitmapagg.ParseIDType(c.Sets[req.name]); err == nil {
		req.types, req.pinned = []bitmapagg.IDType{pin}, true
	}
	if values.Has("ids") {
		ids, err := bitmapagg.ParseIDType(values.Get("ids"))
		if err = cmp.Or(err, req.checkType(ids)); err != nil {
			return req, err
		}
		req.types = []bitmapagg.IDType{ids}
	}
	return req, nil
}

func parseTags(list []string) (map[string]string, error) {
	tags := map[string]string{}
	for _, tag := range list {
		// An empty value is not taken for no tag, since a replacement would then void more than was meant.
		key, value, _ := strings.Cut(tag, "=")
		if _, twice := tags[key]; value == "" || twice {
			return nil, fmt.Errorf("the tag %.60q is not of the form key=value, or its key is given twice", tag)
		}
		if key != strings.TrimSpace(key) {
			return nil, fmt.Errorf("the tag %.60q has white space around its key; write key=value", tag)
		}
		tags[key] = value
	}
	if encoded, _ := json.Marshal(tags); len(tags) > wire.MaxTags || len(encoded) > 2*wire.MaxTagBytes { // only strings
		return nil, fmt.Errorf("a series has at most %d tags, of %d bytes together", wire.MaxTags, wire.MaxTagBytes)
	}
	return tags, nil
}

func (req *importRequest) setDay(c calendar, text string) error {
	d, ok := parseDay(text)
	req.day, req.from, req.to = d, d.start(c.zone), (d + 1).start(c.zone)
	switch {
	case !ok || req.from.Unix() < 0:
		return fmt.Errorf("the day %.40q is not a date since 1970, such as 2026-12-25", text)
	case d < c.oldest:
		return c.tooOld(d)
	case d > c.today:
		return fmt.Errorf("%s is in the future: today is %s in %s", d, c.today, c.zone)
	case d == c.today && req.replace:
		return fmt.Errorf("%s is not over in %s, and a replacement would void the rest of it too; import it without replace, or wait", d, c.zone)
	case req.replace && c.clock.Jumped() && d >= dayOf(c.clock.Expected, c.zone):
		return fmt.Errorf("%s may not be over, because the server's clock has jumped by %v or the server was down that long; "+
			"import it without replace, or try again in an hour", d, c.clock.Skew().Round(time.Minute))
	}
	return nil
}

// checkType refuses a second id type, which would make every question about the set ambiguous.
func (req importRequest) checkType(ids bitmapagg.IDType) error {
	switch {
	case len(req.types) == 0 || slices.Contains(req.types, ids):
		return nil
	case req.pinned:
		return fmt.Errorf("the configuration pins the set %q to %s ids, and these are %s ids", req.name, req.types[0], ids)
	}
	return fmt.Errorf("the set %q takes %s ids, and these are %s ids; to change its type, pin the new one under sets in the configuration", req.name, req.types[0], ids)
}
