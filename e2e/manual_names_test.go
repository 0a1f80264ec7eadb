package e2e

import (
	"crypto/rand"
	"maps"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hicam/hicam/internal/config"
)

// helpFlags maps each command, as in "hicam distinct count", to its flags, and those to what --help
// shows after the equals sign: a default or a placeholder.
type helpFlags map[string]map[string]string

func (h helpFlags) read(t *testing.T, command string) {
	help := mustOutput(t, exec.Command(hicamBinary(t), append(strings.Fields(command)[1:], "--help")...))
	h[command] = map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^  (?:-\w, | {4})?--(\[no-\])?([\w-]+)(?:=(\S+))?`).FindAllStringSubmatch(help, -1) {
		if h[command]["--"+m[2]] = m[3]; m[1] != "" {
			h[command]["--no-"+m[2]] = ""
		}
	}
	_, commands, _ := strings.Cut(help, "\nCommands:\n")
	for _, m := range regexp.MustCompile(`(?m)^  (\S+(?: \S+)?)  `).FindAllStringSubmatch(commands, -1) {
		h.read(t, "hicam "+m[1])
	}
}

func TestManualFlagsAreThoseOfHelp(t *testing.T) {
	help, known := helpFlags{}, map[string]string{}
	help.read(t, "hicam")
	for _, flags := range help {
		maps.Copy(known, flags)
	}
	flag := regexp.MustCompile(`(?:^|\s)(--[a-z][\w-]*)`)
	// A call ends with its line or its pipe. After -n it is Kubernetes's namespace.
	call := regexp.MustCompile(`(?m)(?:^|\$ |\| |-- |cmd/|bin/)(hicam(?: distinct)? [a-z][\w-]*)([^|#\n]*)`)
	// These pages are also about other programs' flags.
	foreign := regexp.MustCompile(`performance|contributing|hadoop|sql-functions|pinot|clickhouse|flink|hive`)
	named := map[string]bool{"hicam": true, "--help": true}

	for _, page := range readManual(t) {
		for _, code := range slices.Concat(page.spans(), page.written("sh"), page.written("console")) {
			for _, m := range call.FindAllStringSubmatch(strings.ReplaceAll(code, "\\\n", " "), -1) {
				if named[m[1]] = true; help[m[1]] == nil {
					t.Errorf("%s: there is no command %s", page.path, m[1])
				}
				for _, f := range flag.FindAllStringSubmatch(m[2], -1) {
					named[f[1]] = true
					if _, ok := help[m[1]][f[1]]; !ok {
						t.Errorf("%s: %s has no %s", page.path, m[1], f[1])
					}
				}
			}
		}
		for _, span := range page.spans() {
			if !strings.HasPrefix(span, "--") || foreign.MatchString(page.path) {
				continue
			}
			for _, f := range flag.FindAllStringSubmatch(span, -1) {
				named[f[1]] = true
				if _, ok := known[f[1]]; !ok && !strings.HasSuffix(f[1], "-") {
					t.Errorf("%s: no command has %s", page.path, f[1])
				}
			}
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `.*? \\|").FindAllString(readManualPage(t, "docs/clients/distinct.md").prose, -1) {
		for _, m := range manualSpan.FindAllStringSubmatch(row, -1) {
			named["hicam distinct "+strings.Fields(m[1])[0]] = true
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(help)), slices.Collect(maps.Keys(known))) {
		if !named[name] {
			t.Errorf("no page has %s", name)
		}
	}

	for path, command := range map[string]string{
		"docs/configuration.md": "hicam serve", "docs/clients/distinct.md": "hicam distinct build", "docs/api/backfill.md": "hicam distinct import",
		"docs/api/billing.md": "hicam report", "docs/api/top.md": "hicam top", "docs/integrations/consuming.md": "hicam tail",
	} {
		wantFlagTable(t, readManualPage(t, path), help[command])
	}
}

// wantFlagTable requires the flags in a row's first cell to be the command's, and the row to have their defaults.
func wantFlagTable(t *testing.T, page manualPage, flags map[string]string) {
	t.Helper()
	rows := regexp.MustCompile("(?m)^\\| (\\[?`--.*?) \\|(.*)").FindAllStringSubmatch(page.prose, -1)
	if len(rows) == 0 {
		t.Errorf("%s has no table of flags", page.path)
	}
	for _, row := range rows {
		for _, name := range regexp.MustCompile(`--[\w-]+`).FindAllString(row[1], -1) {
			shown, ok := flags[name]
			value := regexp.MustCompile("[ `]" + regexp.QuoteMeta(strings.Trim(shown, `"`)) + "[ ,`]")
			if !ok {
				t.Errorf("%s: its command has no %s", page.path, name)
			} else if strings.IndexAny(shown, `"0123456789`) == 0 && !value.MatchString(row[2]) {
				t.Errorf("%s: the default of %s is %s", page.path, name, shown)
			}
		}
	}
}

func TestManualNamesEverySetting(t *testing.T) {
	var code []string
	for _, page := range readManual(t) {
		if strings.HasPrefix(page.path, "docs/configuration") || page.path == "docs/operations/store.md" {
			code = slices.Concat(code, page.spans(), page.written("yaml"))
		}
	}
	words := regexp.MustCompile(`\w+`).FindAllString(strings.Join(code, " "), -1)
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				tag, ok := field.Tag.Lookup("yaml")
				if name, _, _ := strings.Cut(tag, ","); ok && name != "-" {
					if check(field.Type); name != "" && !slices.Contains(words, name) {
						t.Errorf("no page has the setting %s of %v", name, typ)
					}
				}
			}
		}
	}
	check(reflect.TypeFor[config.Config]())
}

func TestManualMetricsAreTheServers(t *testing.T) {
	keys := newKeyDir(t)
	s := keys.serve("--kafka", sharedKafka(t).Addr, "--topic-prefix", "manual-"+rand.Text(), "--zookeeper", sharedZooKeeper(t).Addr+"/manual-"+rand.Text())
	_, exposition := keys.ask("read", s.URL+"/metrics", "")
	var served, listed []string
	for _, m := range regexp.MustCompile(`(?m)^# TYPE (hicam_\w+)`).FindAllStringSubmatch(exposition, -1) {
		served = append(served, m[1])
	}
	for _, page := range readManual(t) {
		if !regexp.MustCompile(`^docs/(operations|configuration|formats/kafka)`).MatchString(page.path) {
			continue
		}
		for _, m := range regexp.MustCompile("`(hicam_\\w+)").FindAllStringSubmatch(page.prose, -1) {
			if page.path == "docs/operations/metrics.md" {
				listed = append(listed, m[1])
			}
			if !slices.Contains(served, m[1]) {
				t.Errorf("%s: the server has no %s", page.path, m[1])
			}
		}
	}
	for _, name := range served {
		if !slices.Contains(listed, name) {
			t.Errorf("docs/operations/metrics.md lacks %s", name)
		}
	}
}
