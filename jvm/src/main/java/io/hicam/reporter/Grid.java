package io.hicam.reporter;

import io.hicam.internal.XxHash64;
import java.nio.charset.StandardCharsets;

/** The moments at which windows end and apps report, in nanoseconds since the epoch. */
final class Grid {
  private Grid() {}

  static long now() {
    return System.currentTimeMillis() * 1_000_000;
  }

  /** Returns the first moment after now that is offset past a multiple of step. */
  static long next(long now, long step, long offset) {
    return now + step - Math.floorMod(now - offset, step);
  }

  /** Returns how far into each interval the processes of an app report, in Go as in Java. */
  static long offset(String app, long interval) {
    byte[] text = app.getBytes(StandardCharsets.UTF_8);
    return Long.remainderUnsigned(XxHash64.hash(text, text.length, 0), interval);
  }
}
