package query

import "testing"

func TestANilConfigIsTheDefaults(t *testing.T) {
	c, err := ParseConfig("test", []byte("time_zone: Asia/Tokyo"))
	if err != nil {
		t.Fatal(err)
	}
	s := &Service{}
	s.SetConfig(c)
	s.SetConfig(nil)
	if got := s.settings().Location().String(); got != "UTC" {
		t.Errorf("days begin in %s", got)
	}
}
