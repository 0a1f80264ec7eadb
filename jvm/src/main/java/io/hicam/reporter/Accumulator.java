package io.hicam.reporter;

import java.util.ArrayList;
import java.util.List;

/**
 * Holds everything that is not yet in a batch. A series exists only in the periods in which it
 * changed, so idle ones cost nothing.
 */
final class Accumulator {
  enum Outcome { ADDED, CROWDED, FULL, CLOSED }

  private static final int PART_BYTES = 32;

  private final long window;
  private final long limit;
  private List<Period> ended = new ArrayList<>();
  private Period open; // its end is that of the current window
  private long bytes;
  private boolean closed;

  Accumulator(long window, long limit, long now) {
    this.window = window;
    this.limit = limit;
    open = new Period(now, Grid.next(now, window, 0));
  }

  /** Returns CROWDED if this value took the accumulator past half of its limit. */
  synchronized Outcome add(Key key, long n) {
    if (closed) {
      return Outcome.CLOSED;
    }
    if (bytes >= limit && !open.series.containsKey(key)) {
      return Outcome.FULL;
    }
    boolean was = crowded();
    put(key, n);
    return !was && crowded() ? Outcome.CROWDED : Outcome.ADDED;
  }

  private void put(Key key, long n) {
    Period.Value value = open.series.get(key);
    if (value == null) {
      value = new Period.Value();
      open.series.put(key, value);
      bytes += key.bytes();
    }
    if (value.add(key.kind, n)) {
      bytes += PART_BYTES;
    }
  }

  /** Ends the open period if now is outside its window. */
  synchronized void roll(long now) {
    if (Grid.next(now, window, 0) != open.to) {
      end(now);
    }
  }

  /** Never stretches a period past its window, even if the process slept or the clock was set. */
  private void end(long now) {
    if (!open.series.isEmpty()) {
      if (open.from <= now && now < open.to) {
        open.to = now;
      }
      ended.add(open);
    }
    open = new Period(now, Grid.next(now, window, 0));
  }

  synchronized List<Period> take(long now) {
    end(now);
    List<Period> taken = ended;
    ended = new ArrayList<>();
    bytes = 0;
    return taken;
  }

  /** Merges the ended periods into the open one, giving up their minutes to keep their totals. Returns how many. */
  synchronized int collapse() {
    int count = ended.size();
    if (count > 0) {
      ended.add(open);
      open = new Period(ended.get(0).from, open.to);
      bytes = 0;
      for (Period period : ended) {
        period.series.forEach((key, value) -> value.parts().forEach(n -> put(key, n)));
      }
      ended.clear();
    }
    return count;
  }

  synchronized boolean crowded() {
    return bytes > limit / 2;
  }

  synchronized long size() {
    return open.series.size() + ended.stream().mapToLong(period -> period.series.size()).sum();
  }

  synchronized void close() {
    closed = true;
  }
}
