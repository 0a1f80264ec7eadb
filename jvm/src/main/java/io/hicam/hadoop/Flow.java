package io.hicam.hadoop;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongConsumer;

/** Counts one stream's reads or writes, with no allocation. */
final class Flow {
  private static final int SAMPLE = 64;
  private static final long UNTIMED = Long.MIN_VALUE;

  private final Account account;
  private final LongConsumer bytes;
  private final LongConsumer calls;
  private final LongConsumer errors;
  private final LongConsumer latency;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Starts anywhere, as a stream's first call is its slowest. A race only moves a sample. */
  private int tick = ThreadLocalRandom.current().nextInt(SAMPLE);

  Flow(Account account, Call op, String directory) {
    this.account = account;
    bytes = account.bytes(op, directory);
    calls = account.calls(op);
    errors = account.errors(op);
    latency = account.latency(op);
  }

  /** Returns what {@link #moved} needs. The clock costs more than the counting, so it is sampled. */
  long begin() {
    return tick++ % SAMPLE == 0 ? System.nanoTime() : UNTIMED;
  }

  /** Returns {@code count}, which is negative at the end of the file. */
  int moved(long start, int count) {
    calls.accept(1);
    if (count > 0) {
      bytes.accept(count);
    }
    if (start != UNTIMED) {
      latency.accept(System.nanoTime() - start);
    }
    return count;
  }

  void failed(Throwable failure) {
    calls.accept(1);
    if (!(failure instanceof EOFException)) {
      errors.accept(1);
    }
  }

  /** Passes on every close, but counts only the first: nested streams each close what they wrap. */
  void close(Closeable stream) throws IOException {
    long start = System.nanoTime();
    boolean failed = true;
    try {
      stream.close();
      failed = false;
    } finally {
      if (closed.compareAndSet(false, true)) {
        account.called(Call.CLOSE, start, failed);
      }
    }
  }
}
