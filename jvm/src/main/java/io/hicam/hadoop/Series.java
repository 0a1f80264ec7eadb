package io.hicam.hadoop;

import java.util.Map;
import java.util.function.LongConsumer;

/** Where counts go. Neither these methods nor the handles that they return may wait for I/O. */
interface Series {
  LongConsumer counter(String name, Map<String, String> tags);

  /** Returns a handle that takes nanoseconds. */
  LongConsumer timer(String name, Map<String, String> tags);
}
