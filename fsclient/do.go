package fsclient

import (
	"slices"

	"github.com/hicam/hicam/fsclient/internal/dirs"
)

// Call is a kind of call that opens no file. It is the value of the tag "call".
type Call string

// The calls for [Meter.Do].
const (
	CallStat   Call = "stat"
	CallList   Call = "list"
	CallDelete Call = "delete"
	CallRename Call = "rename"
	CallMkdir  Call = "mkdir"
)

// Do runs do, records it as a call to the store, and returns its error. A Call that is none of the
// constants is recorded as "(other)".
func (m *Meter) Do(c Call, store string, do func() error) error {
	if m == nil {
		return do()
	}
	kind := call(slices.Index(callNames[:], string(c)))
	if kind < callStat {
		kind = callOther
	}
	_, err := timed(&m.calls(dirs.Locate(store, "/").Scheme)[kind], func() (struct{}, error) { return struct{}{}, do() })
	return err
}
