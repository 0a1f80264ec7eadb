package io.hicam.reporter;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReference;

/** A lock-free stack of the counters that were added to since the last drain. */
final class Handles {
  private static final int DRAIN_EVERY = 4096; // bounds the stack when handles are made by the million

  private final AtomicReference<Counter> head = new AtomicReference<>();
  private final AtomicInteger pushes = new AtomicInteger();
  private final AtomicIntegerArray pushing = new AtomicIntegerArray(2); // threads between marking and pushing
  private volatile int side; // the half of pushing that newcomers use
  private Counter taken; // what a drain has yet to do; if it fails, these would otherwise stay marked for ever

  /** Returns whether it is time for a drain. */
  boolean push(Counter counter) {
    int mine = side;
    pushing.incrementAndGet(mine);
    if (counter.markListed()) {
      do {
        counter.next = head.get();
      } while (!head.compareAndSet(counter.next, counter));
    }
    pushing.decrementAndGet(mine);
    return pushes.incrementAndGet() % DRAIN_EVERY == 0;
  }

  /** Hands on the amount of every add that has returned. */
  synchronized void drain() {
    // An add may have returned trusting a push that another thread has yet to finish. Newcomers are
    // sent to the other side, so that each wait ends.
    for (int i = 0; i < 2; i++) {
      int old = side;
      side = 1 - old;
      while (pushing.get(old) != 0) {
        Thread.yield();
      }
    }
    drainTaken();
    taken = head.getAndSet(null);
    drainTaken();
  }

  private void drainTaken() {
    while (taken != null) {
      Counter counter = taken;
      taken = counter.next;
      counter.drain();
    }
  }
}
