//go:build !clockshift

package clock

import "time"

func shift() time.Duration { return 0 }
