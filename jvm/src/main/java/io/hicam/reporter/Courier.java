package io.hicam.reporter;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

/** Makes the attempts that the queue calls for, and decides how long each may take. */
final class Courier {
  // A relay answers in little more than two seconds even if the home is frozen.
  private static final long QUICK_TIME = SECONDS.toNanos(3);
  private static final int QUICK_ATTEMPTS = 3;
  private static final int SLOW_LINK_RATE = 256 << 10; // bytes a second
  private static final long SLOWNESS_MEMORY = MINUTES.toNanos(5);

  private final Queue queue;
  private final Directory directory;
  private final Client client;
  private final Threads threads;
  private final Log log;

  // A frozen reducer and a slow link look alike until an answer comes. So a slow answer is remembered,
  // or every batch would spend the link on quick attempts that cannot succeed.
  private long slowest;
  private long slowAt;

  Courier(Queue queue, Directory directory, Client client, Threads threads, Log log) {
    this.queue = queue;
    this.directory = directory;
    this.client = client;
    this.threads = threads;
    this.log = log;
  }

  void turn() throws InterruptedException {
    for (Flight flight : queue.departures()) {
      try {
        threads.submit(() -> attempt(flight));
      } catch (OutOfMemoryError noThread) {
        queue.settle(flight, 0, new Answer(Answer.Verdict.NEVER_LEFT, noThread.toString()));
      }
    }
    if (queue.lost()) {
      warn(queue.trouble());
    }
  }

  private Answer attempt(Flight flight) {
    long began = queue.clock.getAsLong();
    Answer answer;
    try {
      answer = client.post(flight.via, flight.home, flight.batch.body, limit(flight, began));
    } catch (InterruptedException | RuntimeException | Error e) { // unsettled, the flight would hold its home for ever
      answer = new Answer(Answer.Verdict.UNKNOWN, e.toString());
    }
    if (answer.error == null) {
      delivered(began, queue.clock.getAsLong());
    }
    queue.settle(flight, began, answer);
    if (threads.stopped()) {
      return answer; // our own stop is not worth a warning
    }
    if (answer.verdict != Answer.Verdict.COUNTED && answer.verdict != Answer.Verdict.REFUSED) {
      directory.recheck();
      warn(answer.error);
    }
    if (answer.warning != null) {
      log.rarely("a reducer took a batch with a warning", answer.warning);
    }
    return answer;
  }

  private void warn(String cause) {
    if (cause != null) {
      log.rarely("cannot deliver a batch; keeping it and trying again", cause);
    }
  }

  private synchronized void delivered(long began, long now) {
    if (now - began > QUICK_TIME) {
      slowest = Math.max(Math.min(now - began, Client.MAX_TIME), needed(now));
      slowAt = now;
    }
  }

  private long needed(long now) {
    return now - slowAt < SLOWNESS_MEMORY ? slowest : 0;
  }

  /** Doubles with each timeout once the quick attempts are spent. Other failures say nothing of speed. */
  private synchronized long limit(Flight flight, long now) {
    long quick = QUICK_TIME + SECONDS.toNanos(flight.batch.body.length / SLOW_LINK_RATE);
    int doublings = Math.min(Math.max(flight.timeouts + 1 - QUICK_ATTEMPTS, 0), 5);
    return Math.min(Math.max(quick, 2 * needed(now)) << doublings, Client.MAX_TIME);
  }
}
