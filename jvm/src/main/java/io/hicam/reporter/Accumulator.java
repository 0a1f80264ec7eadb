package io.hicam.reporter;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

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
    bytes += put(open, key, n);
    return !was && crowded() ? Outcome.CROWDED : Outcome.ADDED;
  }

  /** Returns the bytes that it took. */
  private static long put(Period period, Key key, long n) {
    long took = 0;
    Period.Value value = period.series.get(key);
    if (value == null) {
      value = new Period.Value();
      period.series.put(key, value);
      took = key.bytes();
    }
    return value.add(key.kind, n) ? took + PART_BYTES : took;
  }

  /** Ends the open period if now is outside its window. */
  synchronized void roll(long now) {
    if (Grid.next(now, window, 0) != open.to) {
      end(now);
    }
  }

  /** Never stretches a period past its window, even if the process slept or the clock was set. */
  private void end(long now) {
    Period next = new Period(now, Grid.next(now, window, 0));
    if (!open.series.isEmpty()) {
      if (open.from <= now && now < open.to) {
        open.to = now;
      }
      ended.add(open);
    }
    open = next;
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
      // Nothing changes until the copy is whole: if the heap ran out halfway, both would be counted.
      List<Period> all = new ArrayList<>(ended);
      all.add(open);
      Period merged = new Period(ended.get(0).from, open.to);
      long took = 0;
      for (Period period : all) {
        for (Map.Entry<Key, Period.Value> series : period.series.entrySet()) {
          for (long n : series.getValue().parts()) {
            took += put(merged, series.getKey(), n);
          }
        }
      }
      open = merged;
      bytes = took;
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
