package io.hicam.reporter;

/** What one attempt proved about a batch. */
final class Answer {
  enum Verdict {
    UNKNOWN, // it may have been counted
    NEVER_LEFT, // no connection was made
    UNAUTHORIZED, // it was not counted, and may be with another token
    REFUSED, // it never will be
    COUNTED,
    HELD // durable at another reducer, until its home returns
  }

  final Verdict verdict;
  final String error; // null once it is delivered
  long retryAfter; // nanoseconds
  boolean timedOut;
  String warning;

  Answer(Verdict verdict, String error) {
    this.verdict = verdict;
    this.error = error;
  }
}
