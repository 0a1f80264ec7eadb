package io.hicam.hadoop;

import java.util.HashMap;
import java.util.Map;
import java.util.function.LongConsumer;

/** The series of one caller on one scheme. A stream keeps that of its opener, whichever thread uses it. */
final class Account {
  private final Series series;
  private final Map<String, String> caller;
  private final String scheme;

  Account(Series series, Map<String, String> caller, String scheme) {
    this.series = series;
    this.caller = caller;
    this.scheme = scheme;
  }

  /** Records a call that began at {@code start} and has just ended. */
  void called(Call call, long start, boolean failed) {
    long nanos = System.nanoTime() - start;
    try {
      latency(call).accept(nanos);
      calls(call).accept(1);
      if (failed) {
        errors(call).accept(1);
      }
    } catch (RuntimeException | LinkageError e) {
      Log.once("a call was not counted", e);
    }
  }

  LongConsumer bytes(Call op, String directory) {
    return series.counter("fs.bytes", tags("op", op.tag, "path", directory));
  }

  LongConsumer calls(Call call) {
    return series.counter("fs.calls", tags("call", call.tag, "scheme", scheme));
  }

  LongConsumer errors(Call call) {
    return series.counter("fs.errors", tags("call", call.tag, "scheme", scheme));
  }

  LongConsumer latency(Call call) {
    return series.timer("fs.latency_seconds", tags("call", call.tag, "scheme", scheme));
  }

  private Map<String, String> tags(String name, String value, String otherName, String otherValue) {
    Map<String, String> tags = new HashMap<>(caller);
    tags.put(name, value);
    tags.put(otherName, otherValue);
    return tags;
  }
}
