package e2e

import (
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"
)

// Every test of an outage relies on this: a restart keeps the broker's port and records.
func TestSharedKafkaKeepsRecordsAcrossRestart(t *testing.T) {
	kafka, topic := sharedKafka(t), "restart-"+rand.Text()
	produce := exec.CommandContext(t.Context(), "kcat", "-P", "-b", kafka.Addr, "-t", topic, "-X", "message.timeout.ms=60000")
	produce.Stdin = strings.NewReader("kept\n")
	if out, err := produce.CombinedOutput(); err != nil {
		t.Fatalf("kcat: %v\n%s", err, out)
	}
	kafka.Stop()
	if err := kafka.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the record from before the restart", func() bool {
		out, err := exec.CommandContext(t.Context(), "kcat", "-C", "-b", kafka.Addr, "-t", topic, "-e", "-q").Output()
		return err == nil && string(out) == "kept\n"
	})
}
