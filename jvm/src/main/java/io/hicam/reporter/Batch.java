package io.hicam.reporter;

import java.util.Map;

/** A sealed batch: its id, time and content are in its body, which never changes. */
final class Batch {
  final byte[] body;
  final String key; // chooses the home
  final int points; // the user's
  final Map<Mishap, Long> own; // the reporter's metrics that it carries
  long place; // in the queue's order

  Batch(byte[] body, String key, int points, Map<Mishap, Long> own) {
    this.body = body;
    this.key = key;
    this.points = points;
    this.own = own;
  }

  /** The memory that it holds. */
  long cost() {
    return body.length + 192L;
  }
}
