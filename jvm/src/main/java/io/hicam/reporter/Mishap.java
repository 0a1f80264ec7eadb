package io.hicam.reporter;

/** Something that happened to data other than its plain delivery. */
enum Mishap {
  FULL("dropped", "full", true, "values dropped because the heap, or both the queue and the pending series, were full"),
  REFUSED("dropped", "refused", true, "points dropped because a reducer refused their batch"),
  EXPIRED("dropped", "expired", true, "points given up after an hour of retries, which may or may not have been counted"),
  CLOSED("dropped", "closed", true, "values dropped because they were recorded after close"),
  INVALID("dropped", "invalid", false, "values dropped as invalid (NaN, infinite, an impossible bucket, or unreadable tags)"),
  MERGED("merged_windows", "", false, "windows merged with others to save memory while the queue was full"),
  REPAIRED("repaired", "", false, "names or tags rewritten because a reducer would refuse them");

  final String metric;
  final String reason;
  final boolean loss; // fails a flush
  final String text;

  Mishap(String metric, String reason, boolean loss, String text) {
    this.metric = "hicam.reporter." + metric;
    this.reason = reason;
    this.loss = loss;
    this.text = text;
  }
}
