package io.hicam.reporter;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * A handle on one counter series. It needs no release: the reporter refers to it only while it holds
 * an unreported amount. Several handles on the same series add up.
 */
public final class Counter {
  // A handle takes only small deltas and is emptied once it is large, so millions of threads would
  // have to be inside add at once for it to wrap.
  private static final long MAX_DELTA = 1L << 40;
  private static final long MAX_SUM = 1L << 60;

  private static final AtomicLongFieldUpdater<Counter> SUM = AtomicLongFieldUpdater.newUpdater(Counter.class, "sum");
  private static final AtomicIntegerFieldUpdater<Counter> LISTED = AtomicIntegerFieldUpdater.newUpdater(Counter.class, "listed");

  private final Schedule schedule;
  private final Key key; // null if nothing is to be recorded
  private volatile long sum;
  private volatile int listed; // 1 while it is among the Handles, or about to be
  Counter next; // owned by whoever set listed, then by the drain

  Counter(Schedule schedule, Key key) {
    this.schedule = schedule;
    this.key = key;
  }

  /** Adds {@code delta}. Up to 2^40 at a time, it neither allocates nor locks. */
  public void add(long delta) {
    if (key == null) {
      return;
    }
    if (delta > MAX_DELTA || delta < -MAX_DELTA) {
      schedule.add(key, delta);
      return;
    }
    if (Math.abs(SUM.addAndGet(this, delta)) > MAX_SUM) {
      schedule.add(key, SUM.getAndSet(this, 0));
    }
    // The drain clears listed before it takes the sum. So either it takes this delta, or this read
    // sees 0 and lists the handle again.
    if (listed == 0) {
      schedule.list(this);
    }
  }

  boolean markListed() {
    return LISTED.compareAndSet(this, 0, 1);
  }

  void drain() {
    next = null;
    listed = 0;
    schedule.add(key, SUM.getAndSet(this, 0));
  }
}
