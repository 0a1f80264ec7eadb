package e2e

import (
	"log/slog"
	"testing"
	"time"

	"github.com/hicam/hicam/internal/faults"
)

// Each trial has a Kafka and a ZooKeeper of its own, since it breaks them. The two mostly wait, so
// they run beside each other.
func TestLedger(t *testing.T) {
	binary, err := shiftableBinaryOnce()
	if err != nil {
		t.Fatal(err)
	}
	conduct := func(t *testing.T, trial faults.Trial) *faults.Report {
		t.Parallel()
		trial.Hicam, trial.Seed, trial.Rate, trial.SessionTimeout = binary, 1, 2000, 3*time.Second
		report, err := trial.Conduct(t.Context(), t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil)))
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("\n%v", report)
		return report
	}

	t.Run("balances through every kind of fault", func(t *testing.T) {
		report := conduct(t, faults.Trial{Faults: len(faults.Kinds())})
		if err := report.Err(); err != nil {
			t.Error(err)
		}
		for _, kind := range faults.Kinds() {
			if report.Faults[kind] == 0 {
				t.Errorf("there was no %s", kind)
			}
		}
	})

	t.Run("finds doubling without the memory of ids", func(t *testing.T) {
		report := conduct(t, faults.Trial{Faults: 2, Only: []string{"lost-replies"}, ForgetIDs: true})
		if report.Err() == nil {
			t.Error("the trial passed")
		}
		for _, check := range report.Checks {
			// A set that comes twice has the same members.
			shouldDouble := check.Name == faults.TopicSums || check.Name == faults.APISums || check.Name == faults.APIMoments
			if check.Lost.Count > 0 || (check.Doubled.Count > 0) != shouldDouble {
				t.Errorf("%s: %d lost and %d doubled", check.Name, check.Lost.Count, check.Doubled.Count)
			}
		}
	})
}
