package reducer

import "log/slog"

// The tests cause thousands of failures, whose log would bury a test's own message.
func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }
