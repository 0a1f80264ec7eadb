package io.hicam.internal.distinct;

import java.util.List;

/** Merges partials of one type in a single pass. */
final class Union {
  private Union() {}

  /** Returns the number of distinct keys, and gives them to {@code writer} unless that is null. */
  static long of(List<byte[]> partials, PartialWriter writer) {
    // A heap of our own, since PriorityQueue cannot replace its least element in one step.
    PartialReader[] heap = new PartialReader[partials.size()];
    int size = 0;
    for (byte[] partial : partials) {
      heap[size] = new PartialReader(partial);
      size += heap[size].next() ? 1 : 0;
    }
    for (int i = size / 2 - 1; i >= 0; i--) {
      sink(heap, size, i);
    }
    long count = 0;
    long head = 0;
    long tail = 0;
    while (size > 0) {
      PartialReader least = heap[0];
      if (count == 0 || least.head != head || least.tail != tail) {
        head = least.head;
        tail = least.tail;
        count++;
        if (writer != null) {
          writer.add(head, tail);
        }
      }
      if (!least.next()) {
        heap[0] = heap[--size];
      }
      sink(heap, size, 0);
    }
    return count;
  }

  private static void sink(PartialReader[] heap, int size, int from) {
    PartialReader sinking = heap[from];
    int at = from;
    for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size && less(heap[child + 1], heap[child])) {
        child++;
      }
      if (!less(heap[child], sinking)) {
        break;
      }
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = sinking;
  }

  private static boolean less(PartialReader a, PartialReader b) {
    return Key.less(a.head, a.tail, b.head, b.tail);
  }
}
