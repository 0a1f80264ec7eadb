package io.hicam.reporter;

import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/** The tags of every batch, as their supplier last gave them. */
final class CommonTags {
  private static final long PATIENCE = TimeUnit.SECONDS.toNanos(1);

  private final Supplier<Map<String, String>> supplier;
  private final Repair repair;
  private final Threads threads;
  private final Log log;
  private Future<?> question;
  private long askedAt;
  private SortedMap<String, String> given;
  private volatile SortedMap<String, String> latest;

  CommonTags(Supplier<Map<String, String>> supplier, Repair repair, Threads threads, Log log) {
    this.supplier = supplier;
    this.repair = repair;
    this.threads = threads;
    this.log = log;
  }

  /** The supplier is the user's code. It runs on a thread of its own, so that it can neither stall nor end the reports. */
  void refresh() throws InterruptedException {
    if (!awaitAnswer()) {
      awaitAnswer(); // an earlier question's answer may be out of date
    }
  }

  /** Returns false if it found a question open, and waited for that one. */
  private boolean awaitAnswer() throws InterruptedException {
    Future<?> answer;
    long left;
    boolean fresh;
    synchronized (this) {
      fresh = question == null || question.isDone();
      if (fresh) {
        question = threads.submit(this::ask);
        askedAt = System.nanoTime();
      }
      answer = question;
      left = latest == null ? PATIENCE : askedAt + PATIENCE - System.nanoTime();
    }
    try {
      answer.get(left, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      log.rarely("the supplier of tags is slow", latest == null ? "reports wait for its first answer" : "keeping the last");
    } catch (ExecutionException e) {
      log.rarely("cannot get the tags; keeping the last", e.getCause().toString());
    }
    return fresh;
  }

  private Void ask() {
    try {
      SortedMap<String, String> now = Key.present(supplier.get());
      if (!now.equals(given)) {
        latest = repair.commonTags(now);
        given = now;
      }
      return null;
    } finally {
      if (latest == null) {
        latest = Collections.emptySortedMap();
      }
    }
  }

  /** Returns null until the supplier has first returned or thrown. */
  SortedMap<String, String> latest() {
    return latest;
  }
}
