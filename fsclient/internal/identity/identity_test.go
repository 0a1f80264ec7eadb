package identity

import (
	"encoding/json"
	"maps"
	"os"
	"testing"
)

func TestTheEnvironmentsSharedWithJava(t *testing.T) {
	var cases []struct {
		Name      string
		Env, Tags map[string]string
	}
	text, err := os.ReadFile("../../testdata/environments.json")
	if err == nil {
		err = json.Unmarshal(text, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		if got := Tags(func(name string) string { return c.Env[name] }); !maps.Equal(got, c.Tags) {
			t.Errorf("%s:\n got %v\nwant %v", c.Name, got, c.Tags)
		}
	}
}
