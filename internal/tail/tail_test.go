package tail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hicam/hicam/sink"
)

func event(n int, name, tags string) string {
	return fmt.Sprintf(`{"v":1,"id":"r-%d","kind":"counter","name":%q,"tags":{%s},"value":9007199254740993,"later":1}`+"\n", n, name, tags)
}

func tail(t *testing.T, text string, names, tags []string) (out, warnings string) {
	t.Helper()
	out, warnings, err := tryTail(t, text, names, tags)
	if err != nil {
		t.Fatal(err)
	}
	return out, warnings
}

func tryTail(t *testing.T, text string, names, tags []string) (out, warnings string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events")
	f, filterErr := NewFilter(names, tags)
	writeErr := os.WriteFile(path, []byte(text), 0o600)
	r, err := sink.OpenReader(t.Context(), sink.ReaderConfig{File: path})
	if err := errors.Join(filterErr, writeErr, err); err != nil {
		t.Fatal(err)
	}
	var o, w strings.Builder
	err = errors.Join(Print(t.Context(), r, f, &o, &w), r.Close())
	return o.String(), w.String(), err
}

func TestFilters(t *testing.T) {
	a, b, c := event(0, "fs.bytes", `"op":"read","path":"/a,day=1"`), event(1, "fs.ops", `"op":"write"`), event(2, "a/b[0]", "")
	for _, test := range []struct {
		names, tags []string
		want        string
	}{
		{nil, nil, a + b + c},
		{[]string{"*"}, nil, a + b + c},
		{[]string{"fs.*"}, nil, a + b},
		{[]string{"fs.ops", "a/b[0]"}, nil, b + c},
		{[]string{"fs"}, nil, ""},
		{nil, []string{"path=/a,day=1"}, a},
		{nil, []string{"op=read", "op=write"}, a + b},
		{nil, []string{"op=write", "path=/a,day=1"}, ""},
		{[]string{"fs.*"}, []string{"path="}, b},
	} {
		if got, _ := tail(t, a+b+a+c, test.names, test.tags); got != test.want {
			t.Errorf("names %q, tags %q: got\n%s", test.names, test.tags, got)
		}
	}
	if _, err := NewFilter(nil, []string{"op"}); err == nil {
		t.Error("a tag without = passed")
	}
	if _, err := NewFilter([]string{"["}, nil); err == nil {
		t.Error("a broken pattern passed")
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	out, warnings := tail(t, "\x1b[2J\n"+event(0, "n", "\"p\":\t\"\u009b2J\u202e\x7f数\""), nil, nil)
	if want := event(0, "n", `"p":"\u009b2J\u202e\u007f数"`); out != want {
		t.Errorf("got %q, want %q", out, want)
	}
	if !strings.Contains(warnings, "byte 0: skipped") || strings.Contains(warnings, "\x1b") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestAnInputWithoutEventsIsAnError(t *testing.T) {
	for text, refused := range map[string]bool{
		"\x1f\x8b\x08\x00": true, "\x28\xb5\x2f\xfd\n\x00\n": true,
		"": false, "\n": false, "junk\n" + event(0, "filtered out", ""): false,
	} {
		_, _, err := tryTail(t, text, []string{"other"}, nil)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "zcat") {
			t.Errorf("%q: error %v", text, err)
		}
	}
}
