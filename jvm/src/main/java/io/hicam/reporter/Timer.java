package io.hicam.reporter;

import java.util.Arrays;

/** A handle on one timer series: a histogram in seconds, with bounds at 2^(i/16). It needs no release. */
public final class Timer {
  // One octave, written out because buckets merge only if every client arrives at the very same bounds.
  private static final double[] STEPS = {
    0.5, 0.5221368912137069, 0.5452538663326288, 0.5693943173783458,
    0.5946035575013605, 0.620928906036742, 0.6484197773255048, 0.6771277734684463,
    0.7071067811865476, 0.7384130729697497, 0.7711054127039704, 0.8052451659746271,
    0.8408964152537145, 0.8781260801866497, 0.9170040432046712, 0.9576032806985737,
    1.0,
  };

  private final Schedule schedule;
  private final Key key; // null if nothing is to be recorded

  Timer(Schedule schedule, Key key) {
    this.schedule = schedule;
    this.key = key;
  }

  /** Records one time. It takes a lock briefly, so sample what happens millions of times a second. */
  public void record(long nanos) {
    if (key != null) {
      schedule.add(bucket(key, nanos), 1);
    }
  }

  static Key bucket(Key series, long nanos) {
    if (nanos <= 0) {
      return series.in(Double.NEGATIVE_INFINITY, 0);
    }
    double seconds = nanos / 1e9;
    int octave = Math.getExponent(Math.nextDown(seconds)) + 1; // a power of two is the top of the octave below
    int found = Arrays.binarySearch(STEPS, Math.scalb(seconds, -octave));
    int step = found >= 0 ? found : -found - 1;
    return series.in(Math.scalb(STEPS[step - 1], octave), Math.scalb(STEPS[step], octave));
  }
}
