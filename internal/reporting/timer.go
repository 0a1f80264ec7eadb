package reporting

import (
	"math"
	"slices"
	"time"
)

// timerSteps are 2^(i/16) / 2. They are written out because buckets merge only
// if every machine arrives at the very same bounds.
var timerSteps = []float64{
	0.5, 0.5221368912137069, 0.5452538663326288, 0.5693943173783458,
	0.5946035575013605, 0.620928906036742, 0.6484197773255048, 0.6771277734684463,
	0.7071067811865476, 0.7384130729697497, 0.7711054127039704, 0.8052451659746271,
	0.8408964152537145, 0.8781260801866497, 0.9170040432046712, 0.9576032806985737,
	1.0,
}

// TimerBucket returns the bounds, in seconds, of the bucket that a time falls in.
func TimerBucket(d time.Duration) (gt, le float64) {
	if d <= 0 {
		return math.Inf(-1), 0
	}
	frac, exp := math.Frexp(float64(d) / 1e9) // rounds once, unlike Duration.Seconds
	if frac == 0.5 {                          // a power of two is the top of the octave below
		frac, exp = 1, exp-1
	}
	i, _ := slices.BinarySearch(timerSteps, frac)
	return math.Ldexp(timerSteps[i-1], exp), math.Ldexp(timerSteps[i], exp)
}
