package clock

import "time"

// Now returns the wall clock's time. It is the server's one source of dates. It has
// no monotonic reading, so measure how long something takes with [time.Now].
func Now() time.Time { return time.Now().Round(0).Add(shift()) }
