package io.hicam.internal.distinct;

/** What an aggregate keeps for one group, in either engine. It is for one thread. */
public interface Accumulator {
  /** Takes a value that is not NULL: a {@link Key} if the aggregate takes ids, else a byte[]. */
  void add(Object value);

  /** Takes all that another accumulator of the same aggregate has taken. */
  void addAll(Accumulator other);

  /** Returns the bytes that pass to the next stage, or null if there is nothing to pass. */
  byte[] state();

  /** Takes the {@link #state} of an earlier stage. */
  void addState(byte[] state);

  /** Returns the aggregate's result: a Long, a byte[], or null for a merge of nothing. */
  Object result();

  /** Returns about how much of the heap it holds. */
  long memoryBytes();
}
