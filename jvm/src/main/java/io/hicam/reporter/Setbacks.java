package io.hicam.reporter;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.ThreadLocalRandom;

/** Paces the attempts at something that keeps failing. Times are nanoseconds on the queue's clock. */
final class Setbacks {
  static final Setbacks NONE = new Setbacks(0, -1, 0, 0);

  private static final long FIRST_BACKOFF = MILLISECONDS.toNanos(250);
  private static final long MAX_BACKOFF = SECONDS.toNanos(30);
  private static final long HURRIED_BACKOFF = MILLISECONDS.toNanos(500); // the most, while a caller waits

  final int count;
  final long at;
  private final long backoff;
  private final long asked; // by Retry-After

  private Setbacks(int count, long at, long backoff, long asked) {
    this.count = count;
    this.at = at;
    this.backoff = backoff;
    this.asked = asked;
  }

  Setbacks plusOne(long now, long retryAfter) {
    long most = Math.min(FIRST_BACKOFF << Math.min(count, 10), MAX_BACKOFF);
    return new Setbacks(count + 1, now, ThreadLocalRandom.current().nextLong(most / 2, most), retryAfter);
  }

  /** Returns when to try again. */
  long next(boolean hurried) {
    return at + (hurried ? Math.max(asked, Math.min(backoff, HURRIED_BACKOFF)) : asked + backoff);
  }
}
