package io.hicam.reporter;

import java.util.EnumMap;
import java.util.Map;

/** Counts mishaps for the reporter's own metrics, the log, and the result of a flush. */
final class Ledger {
  private final Log log;
  private final Map<Mishap, Long> unreported = new EnumMap<>(Mishap.class);
  private final Map<Mishap, Long> unlogged = new EnumMap<>(Mishap.class);
  private final Map<Mishap, String> causes = new EnumMap<>(Mishap.class);
  private Mishap latestLoss;
  private boolean lostSinceFlush;

  Ledger(Log log) {
    this.log = log;
  }

  synchronized void note(Mishap mishap, long n) {
    if (n == 0) {
      return;
    }
    unreported.merge(mishap, n, Long::sum);
    unlogged.merge(mishap, n, Long::sum);
    if (mishap.loss) {
      latestLoss = mishap;
      lostSinceFlush = true;
    }
  }

  /** Counts a batch's points, and owes again the metrics that it carried. */
  synchronized void noteLost(Mishap mishap, Batch batch, String cause) {
    note(mishap, batch.points);
    causes.put(mishap, cause);
    batch.own.forEach((carried, n) -> unreported.merge(carried, n, Long::sum));
  }

  synchronized Map<Mishap, Long> takeUnreported() {
    Map<Mishap, Long> news = new EnumMap<>(unreported);
    unreported.clear();
    return news;
  }

  synchronized boolean takeLosses() {
    boolean lost = lostSinceFlush;
    lostSinceFlush = false;
    return lost;
  }

  synchronized String latestLoss() {
    return latestLoss == null ? null : describe(latestLoss);
  }

  private String describe(Mishap mishap) {
    return causes.containsKey(mishap) ? mishap.text + ": " + causes.get(mishap) : mishap.text;
  }

  /** Logs each mishap that has recurred; unless it is the last chance, only if it was not logged lately. */
  void logNews(boolean lastChance) {
    for (Mishap mishap : Mishap.values()) {
      String line = null;
      synchronized (this) {
        if (unlogged.containsKey(mishap) && (lastChance || log.due(mishap.name()))) {
          line = unlogged.remove(mishap) + " " + describe(mishap);
        }
      }
      if (line != null) {
        Log.warn(line);
      }
    }
  }
}
