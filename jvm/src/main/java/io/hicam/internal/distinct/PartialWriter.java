package io.hicam.internal.distinct;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Writes strictly ascending keys as one partial, and refuses to let it near the JVM's 2 GB. */
final class PartialWriter {
  static final String LIMIT_PROPERTY = "hicam.partial.max.bytes";
  /** Spark holds all of a group's aggregates in one row, which is an array too. */
  private static final int DEFAULT_LIMIT = 512 << 20;
  private static final int GREATEST_LIMIT = 1 << 30;

  private static final int SCATTERED_KEYS = 256;
  private static final int CONTAINER_KEYS = 4096;
  /** So many keys of one Roaring container get blocks to themselves: a long gap widens all. */
  private static final int CLUSTER_KEYS = 4;
  /** A longer block that does not fit its frame is halved, to leave little padding. */
  private static final int LEAST_CUT_KEYS = 16;

  private final IdType type;
  private final boolean wide;
  private final int limit = limit();

  private long[] heads = new long[16];
  private long[] tails = new long[16];
  private int waiting;
  private int containerStart;

  /** Zero from {@link #at} on. */
  private ByteBuffer out;
  private int at = Frames.blocksStart(0);
  private int frame;
  private long blockHead;
  private long written;

  PartialWriter(IdType type, long expectedBytes) {
    this.type = type;
    wide = type == IdType.UUID;
    out = ByteBuffer.allocate((int) Math.min(expectedBytes, limit) + 64)
        .order(ByteOrder.LITTLE_ENDIAN);
    out.putInt(Frames.MAGIC).put(Frames.VERSION).put((byte) (type.ordinal() + 1)).put(Frames.MAPPING);
  }

  private static int limit() {
    String text = System.getProperty(LIMIT_PROPERTY);
    if (text == null) {
      return DEFAULT_LIMIT;
    }
    if (!text.matches("[1-9][0-9]{0,9}") || Long.parseLong(text) > GREATEST_LIMIT) {
      throw new IllegalArgumentException(LIMIT_PROPERTY + " is " + IdText.quote(text)
          + "; expected a number of bytes, at most " + GREATEST_LIMIT);
    }
    return Integer.parseInt(text);
  }

  void add(long head, long tail) {
    int together = waiting - containerStart;
    if (waiting > 0 && (head ^ heads[waiting - 1]) >>> 16 != 0) {
      if (together >= CLUSTER_KEYS || waiting >= SCATTERED_KEYS) {
        flush(waiting);
      }
      containerStart = waiting;
    } else if (together == CLUSTER_KEYS - 1 && containerStart > 0) {
      flush(containerStart);
    } else if (waiting == CONTAINER_KEYS) {
      flush(waiting);
    }
    if (waiting == heads.length) {
      heads = Arrays.copyOf(heads, 2 * waiting);
      tails = Arrays.copyOf(tails, 2 * waiting);
    }
    heads[waiting] = head;
    tails[waiting++] = tail;
  }

  byte[] finish() {
    if (waiting > 0) {
      flush(waiting);
    }
    endFrame(true);
    return Arrays.copyOf(out.array(), at);
  }

  private void flush(int keys) {
    block(0, keys);
    waiting -= keys;
    System.arraycopy(heads, keys, heads, 0, waiting);
    System.arraycopy(tails, keys, tails, 0, waiting);
    containerStart = 0;
  }

  private void block(int from, int to) {
    int gaps = to - from - 1;
    int coding = 0;
    int codedBytes = 0;
    if (gaps > 0) {
      long span = heads[to - 1] - heads[from];
      coding = 63 - Long.numberOfLeadingZeros(Long.divideUnsigned(span - (wide ? 0 : gaps), gaps) | 1);
      codedBytes = riceBytes(from, to, coding);
      int asRuns = !wide && span >>> 24 == 0 ? runs(from, to, false) : codedBytes;
      if (asRuns < codedBytes) {
        coding = Frames.RUNS;
        codedBytes = asRuns;
      }
    }
    int body = uvarintBytes(gaps) + (wide ? 8 * (gaps + 1) : 0) + (gaps > 0 ? 1 + codedBytes : 0);
    int bytes = uvarintBytes(heads[from] - blockHead) + uvarintBytes(body) + body;
    if (at + bytes > Frames.start(frame + 1) - Frames.CHECKSUM_BYTES) {
      int middle = (from + to) / 2;
      if (gaps < LEAST_CUT_KEYS) {
        endFrame(false);
        block(from, to);
      } else {
        block(from, middle);
        block(middle, to);
      }
      return;
    }
    reserve(at + bytes);
    uvarint(heads[from] - blockHead);
    uvarint(body);
    uvarint(gaps);
    for (int i = from; wide && i < to; i++, at += 8) {
      out.putLong(at, tails[i]);
    }
    if (gaps > 0) {
      out.put(at++, (byte) coding);
      if (coding == Frames.RUNS) {
        runs(from, to, true);
      } else {
        rice(from, to, coding);
      }
    }
    blockHead = heads[from];
    written += gaps + 1;
  }

  private long gap(int i) {
    return heads[i] - heads[i - 1] - (wide ? 0 : 1);
  }

  private int riceBytes(int from, int to, int lowBits) {
    int highBits = 0;
    for (int i = from + 1; i < to; i++) {
      highBits += (int) (gap(i) >>> lowBits) + 1;
    }
    return ((to - from - 1) * lowBits + 7) / 8 + (highBits + 7) / 8;
  }

  private void rice(int from, int to, int lowBits) {
    long word = 0;
    int filled = 0;
    for (int i = from + 1; i < to; i++) {
      long low = gap(i) & (1L << lowBits) - 1;
      word |= low << filled;
      filled += lowBits;
      if (filled >= 64) {
        out.putLong(at, word);
        at += 8;
        filled -= 64;
        word = low >>> lowBits - filled;
      }
    }
    out.putLong(at, word);
    at += (filled + 7) / 8;
    byte[] bytes = out.array();
    int bit = -1;
    for (int i = from + 1; i < to; i++) {
      bit += (int) (gap(i) >>> lowBits) + 1;
      bytes[at + (bit >>> 3)] |= (byte) (1 << (bit & 7));
    }
    at += bit / 8 + 1;
  }

  /** Returns the size of the keys as runs, and writes them if asked. */
  private int runs(int from, int to, boolean write) {
    int bytes = 0;
    for (int start = from, i = from + 1; i < to; i++) {
      if (gap(i) != 0) {
        bytes += uvarintBytes(i - start - 1) + uvarintBytes(gap(i) - 1);
        if (write) {
          uvarint(i - start - 1);
          uvarint(gap(i) - 1);
        }
        start = i;
      }
    }
    return bytes;
  }

  private void endFrame(boolean last) {
    int start = Frames.start(frame);
    int end = last ? at : Frames.start(frame + 1) - Frames.CHECKSUM_BYTES;
    reserve(last ? end : Frames.blocksStart(frame + 1));
    out.put(start, (byte) (last ? 1 : 0)).putChar(start + 1, (char) (at - Frames.blocksStart(frame)));
    int checksum = Frames.checksum(out, frame, end);
    out.putInt(end, checksum);
    at = end + Frames.CHECKSUM_BYTES;
    if (!last) {
      out.putLong(at + Frames.PREFIX_BYTES, written).putInt(at + Frames.PREFIX_BYTES + 8, checksum);
      at = Frames.blocksStart(++frame);
      blockHead = 0;
    }
  }

  /** Makes room up to {@code end}, and for a checksum or a whole word behind it. */
  private void reserve(int end) {
    if (end + Frames.CHECKSUM_BYTES > limit) {
      throw new IllegalArgumentException("one group's set of more than " + written + " " + type
          + " ids passes the limit of " + limit + " bytes for a partial (" + LIMIT_PROPERTY
          + "); add hicam_slice(id, '" + type + "', 256) to the GROUP BY, or use more slices, and "
          + "add up the slices' partials with hicam_count_slices. Cut stored partials with hicam_split");
    }
    if (end + 8 > out.capacity()) {
      int capacity = (int) Math.min(limit, end * 3L / 2) + 8;
      out = ByteBuffer.wrap(Arrays.copyOf(out.array(), capacity)).order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  private static int uvarintBytes(long value) {
    return (70 - Long.numberOfLeadingZeros(value | 1)) / 7;
  }

  private void uvarint(long value) {
    long rest = value;
    for (; rest >>> 7 != 0; rest >>>= 7) {
      out.put(at++, (byte) (rest | 0x80));
    }
    out.put(at++, (byte) rest);
  }
}
