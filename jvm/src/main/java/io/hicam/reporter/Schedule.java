package io.hicam.reporter;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Takes what is recorded, ends a period at each window's end, and reports at each of the app's moments.
 * The processes of an app share those moments, so that one flush of a reducer merges them all, while
 * different apps spread over the interval.
 */
final class Schedule {
  private final Handles handles = new Handles();
  private final Accumulator pending;
  private final CommonTags common;
  private final Sealer sealer;
  private final Queue queue;
  private final Ledger ledger;
  private final Log log;
  private final long interval;
  private final long window;
  private final long jitter;
  private final long offsetWithoutApp;
  private final Object sealing = new Object(); // held from taking the pending series until their batches are queued
  private volatile long beingSealed;
  private volatile Thread thread;
  private volatile boolean roused; // a permit alone could be spent on some lock's wait
  private volatile boolean closed;

  Schedule(Options options, Queue queue, Ledger ledger, Threads threads, Log log) {
    this.queue = queue;
    this.ledger = ledger;
    this.log = log;
    interval = options.interval.toNanos();
    window = options.window.toNanos();
    jitter = ThreadLocalRandom.current().nextLong(Math.min(TimeUnit.SECONDS.toNanos(1), interval / 4));
    offsetWithoutApp = ThreadLocalRandom.current().nextLong(interval);
    pending = new Accumulator(window, options.maxPendingBytes, Grid.now());
    Repair repair = new Repair(ledger);
    common = new CommonTags(options.tags, repair, threads, log);
    sealer = new Sealer(repair, ledger, queue::push);
  }

  void add(Key key, long delta) {
    if (delta != 0) {
      record(key, delta);
    }
  }

  /** A null key stands for nothing to record. */
  void record(Key key, long n) {
    if (key == null) {
      return;
    }
    Accumulator.Outcome outcome = pending.add(key, n);
    // A caller that outruns the background work lends it a hand. That takes CPU time only, and the
    // alternative is to drop. If it finds nothing to do, another may just have done it.
    for (boolean lastTry = false; outcome == Accumulator.Outcome.FULL && !lastTry; ) {
      lastTry = !makeRoom();
      outcome = pending.add(key, n);
    }
    if (outcome == Accumulator.Outcome.CROWDED) {
      rouse();
    } else if (outcome == Accumulator.Outcome.FULL) {
      ledger.note(Mishap.FULL, 1);
    } else if (outcome == Accumulator.Outcome.CLOSED) {
      ledger.note(Mishap.CLOSED, 1);
      log.rarely(Mishap.CLOSED.text, null); // the background work may have ended
    }
  }

  void list(Counter counter) {
    if (handles.push(counter)) {
      rouse();
    }
    if (closed) {
      handles.drain(); // nobody else will, and the drop must not be silent
    }
  }

  private void rouse() {
    roused = true;
    LockSupport.unpark(thread);
  }

  /** Sleeps until something is due, and does it. */
  void turn() throws InterruptedException {
    thread = Thread.currentThread();
    common.refresh();
    String app = sealer.app(common.latest());
    long now = Grid.now();
    long report = Grid.next(now, interval, app == null ? offsetWithoutApp : Grid.offset(app, interval) + jitter);
    long wake = Math.min(report, Grid.next(now, window, 0));
    pending.roll(now); // a window may have ended during the last turn
    for (long at = now; now <= at && at < wake && !roused; at = Grid.now()) {
      LockSupport.parkNanos(wake - at);
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
    }
    roused = false;
    handles.drain();
    pending.roll(Grid.now());
    if (Grid.now() >= report) {
      report();
      ledger.logNews(false);
    }
    if (pending.crowded()) {
      common.refresh();
      makeRoom();
    }
  }

  /** Turns all that was recorded into batches, unless the queue is full. */
  boolean report() throws InterruptedException {
    common.refresh();
    handles.drain();
    return seal();
  }

  private boolean seal() {
    synchronized (sealing) {
      if (queue.full() || common.latest() == null) {
        return false;
      }
      long now = Grid.now();
      beingSealed = pending.size();
      List<Period> periods = pending.take(now);
      for (Period period : periods) {
        sealer.seal(period, common.latest());
      }
      sealer.sealOwn(ledger.takeUnreported(), now, common.latest());
      beingSealed = 0;
      return true;
    }
  }

  /** Frees pending memory by an early report or, failing that, by merging windows. */
  private boolean makeRoom() {
    if (seal()) {
      return true;
    }
    int merged = pending.collapse();
    ledger.note(Mishap.MERGED, merged);
    return merged > 0;
  }

  long pendingSeries() {
    return pending.size() + beingSealed;
  }

  /** From here on, values are dropped and counted. */
  void close() {
    handles.drain();
    pending.close();
    closed = true;
  }
}
