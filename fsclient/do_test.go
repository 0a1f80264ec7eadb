package fsclient

import "testing"

func TestADoOfNoKnownKindIsStillCounted(t *testing.T) {
	m, got := newRig(t)
	for _, c := range []Call{CallStat, CallList, CallDelete, CallRename, CallMkdir, "chmod", "read", ""} {
		noError(t, m.Do(c, "hdfs://nn1", func() error { return nil }))
	}
	got.expect(map[string]int64{"stat": 1, "list": 1, "delete": 1, "rename": 1, "mkdir": 1, "(other)": 3}, "fs.calls", "call")
}
