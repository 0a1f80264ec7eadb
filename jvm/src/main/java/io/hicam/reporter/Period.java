package io.hicam.reporter;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What was recorded between two moments of one window, in nanoseconds since the epoch. */
final class Period {
  final Map<Key, Value> series = new HashMap<>();
  final long from;
  long to;

  Period(long from, long to) {
    this.from = from;
    this.to = to;
  }

  long middle() {
    return from + (to - from) / 2;
  }

  /** The bits of a gauge's latest reading, or a sum that cannot overflow: it goes on in a new part. */
  static final class Value {
    private long last;
    private Value full;

    /** Returns whether that took a new part. */
    boolean add(Key.Kind kind, long n) {
      long sum = kind == Key.Kind.GAUGE ? n : last + n;
      boolean overflows = kind != Key.Kind.GAUGE && (sum < last) != (n < 0);
      if (overflows) {
        Value part = new Value();
        part.last = last;
        part.full = full;
        full = part;
      }
      last = overflows ? n : sum;
      return overflows;
    }

    List<Long> parts() {
      List<Long> parts = new ArrayList<>(1);
      for (Value part = this; part != null; part = part.full) {
        parts.add(part.last);
      }
      return parts;
    }
  }
}
