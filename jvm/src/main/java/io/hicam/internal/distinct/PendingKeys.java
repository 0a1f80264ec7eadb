package io.hicam.internal.distinct;

import java.util.Arrays;

/** A set's newest keys, in no order. It starts small, since a query may have millions of groups. */
final class PendingKeys {
  private static final int MAX_KEYS = 1 << 15;
  private static final int FEW_KEYS = 64;

  private long[] heads = new long[8];
  /** Null unless the ids are UUIDs. */
  private long[] tails;
  private int size;

  PendingKeys(IdType type) {
    tails = type == IdType.UUID ? new long[heads.length] : null;
  }

  /** Adds a key. If that returns false, the keys are in order and must be drained. */
  boolean add(long head, long tail) {
    put(size++, head, tail);
    if (size < heads.length) {
      return true;
    }
    if (distinct() <= heads.length / 2) {
      return true;
    }
    if (heads.length == MAX_KEYS) {
      return false;
    }
    heads = Arrays.copyOf(heads, 4 * heads.length);
    tails = tails == null ? null : Arrays.copyOf(tails, heads.length);
    return true;
  }

  int size() {
    return size;
  }

  int memoryBytes() {
    return heads.length * (tails == null ? 8 : 16);
  }

  /** Sorts the keys, drops repeats, and returns how many are left. */
  int distinct() {
    if (size > FEW_KEYS) {
      sortByHead();
    }
    // An insertion sort: all the work for a few keys, and else only that of ordering tails.
    int kept = 0;
    for (int i = 0; i < size; i++) {
      long head = heads[i];
      long tail = tail(i);
      int place = kept;
      while (place > 0 && Key.less(head, tail, heads[place - 1], tail(place - 1))) {
        place--;
      }
      if (place == 0 || heads[place - 1] != head || tail(place - 1) != tail) {
        for (int j = kept++; j > place; j--) {
          put(j, heads[j - 1], tail(j - 1));
        }
        put(place, head, tail);
      }
    }
    size = kept;
    return size;
  }

  /** Writes the keys, which {@link #distinct} has just ordered, and forgets them. */
  byte[] drain(IdType type) {
    PartialWriter writer = new PartialWriter(type, size * (tails == null ? 8L : 16L));
    for (int i = 0; i < size; i++) {
      writer.add(heads[i], tail(i));
    }
    byte[] partial = writer.finish();
    size = 0;
    return partial;
  }

  /** A radix sort, since the JDK sorts neither unsigned numbers nor pairs. */
  private void sortByHead() {
    long[] spareHeads = new long[heads.length];
    long[] spareTails = tails == null ? null : new long[heads.length];
    int[] next = new int[257];
    for (int shift = 0; shift < 64; shift += 8) {
      long[] fromHeads = heads;
      long[] fromTails = tails;
      Arrays.fill(next, 0);
      for (int i = 0; i < size; i++) {
        next[((int) (fromHeads[i] >>> shift) & 0xFF) + 1]++;
      }
      if (next[((int) (fromHeads[0] >>> shift) & 0xFF) + 1] == size) {
        continue;
      }
      for (int digit = 1; digit < 256; digit++) {
        next[digit] += next[digit - 1];
      }
      heads = spareHeads;
      tails = spareTails;
      for (int i = 0; i < size; i++) {
        long head = fromHeads[i];
        put(next[(int) (head >>> shift) & 0xFF]++, head, fromTails == null ? 0 : fromTails[i]);
      }
      spareHeads = fromHeads;
      spareTails = fromTails;
    }
  }

  private long tail(int i) {
    return tails == null ? 0 : tails[i];
  }

  private void put(int i, long head, long tail) {
    heads[i] = head;
    if (tails != null) {
      tails[i] = tail;
    }
  }
}
