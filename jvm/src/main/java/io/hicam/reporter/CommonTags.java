package io.hicam.reporter;

import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.Supplier;

/** The tags of every batch, as their supplier last gave them. */
final class CommonTags {
  private final Supplier<Map<String, String>> supplier;
  private final Repair repair;
  private final Log log;
  private SortedMap<String, String> given;
  private volatile SortedMap<String, String> latest;

  CommonTags(Supplier<Map<String, String>> supplier, Repair repair, Log log) {
    this.supplier = supplier;
    this.repair = repair;
    this.log = log;
  }

  /** Runs the user's code, so it is never called by a thread that records. */
  synchronized void refresh() {
    try {
      SortedMap<String, String> now = Key.present(supplier.get());
      if (!now.equals(given)) {
        given = now;
        latest = repair.commonTags(now);
      }
    } catch (RuntimeException | LinkageError e) {
      log.rarely("cannot get the tags; keeping the last", e.toString());
      if (latest == null) {
        latest = Collections.emptySortedMap();
      }
    }
  }

  /** Returns null until the first refresh. */
  SortedMap<String, String> latest() {
    return latest;
  }
}
