package io.hicam.internal.distinct;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;

/**
 * Reads and checks the four formats of Roaring bitmaps. The RoaringBitmap library would do for
 * Spark, but it trusts its input, and which formats it knows depends on the engine's version of it.
 */
final class RoaringReader {
  /** Takes consecutive values. */
  interface Runs {
    void add(long first, int length);
  }

  private static final int COOKIE = 12346;
  private static final int COOKIE_WITH_RUNS = 12347;
  private static final int CONTAINER_VALUES = 1 << 16;
  private static final int MAX_ARRAY_VALUES = 4096;

  // The kinds of container, as java-art numbers them.
  private static final int RUNS = 0;
  private static final int BITMAP = 1;
  private static final int ARRAY = 2;

  private static final int ART_LEAF = 4;
  /** By type of inner node. The leaves repeat what these bodies say. */
  private static final int[] ART_BODY_BYTES = {4, 16, 256, 32};

  private final ByteBuffer in;
  private final RoaringFormat format;
  private final Runs out;
  private long values;

  private RoaringReader(byte[] bitmap, RoaringFormat format, Runs out) {
    this.in = ByteBuffer.wrap(bitmap).order(ByteOrder.LITTLE_ENDIAN);
    this.format = format;
    this.out = out;
  }

  /** Passes on the values of exactly one bitmap, in no order, and returns their number. */
  static long read(byte[] bitmap, RoaringFormat format, Runs out) {
    RoaringReader reader = new RoaringReader(bitmap, format, out);
    try {
      reader.read();
    } catch (BufferUnderflowException e) {
      reader.check(false, "it is truncated");
    }
    reader.check(!reader.in.hasRemaining(), "bytes follow its end");
    return reader.values;
  }

  private void read() {
    if (format == RoaringFormat.ROARING32) {
      bitmap32(0);
    } else if (format == RoaringFormat.ROARING64) {
      buckets(in.getLong(), false, 0);
    } else if (format == RoaringFormat.JAVA_NAVIGABLE) {
      boolean signed = flag();
      buckets(Integer.reverseBytes(in.getInt()), true, signed ? Integer.MIN_VALUE : 0);
    } else if (flag()) {
      slots(leaves());
    }
  }

  /** The buckets' high halves must ascend once the bits of {@code flip} are inverted. */
  private void buckets(long count, boolean bigEndian, int flip) {
    check(count >= 0, "its number of buckets is out of range");
    long previous = -1;
    for (long i = 0; i < count; i++) {
      int high = bigEndian ? Integer.reverseBytes(in.getInt()) : in.getInt();
      check(Integer.toUnsignedLong(high ^ flip) > previous, "its buckets do not ascend");
      previous = Integer.toUnsignedLong(high ^ flip);
      bitmap32((long) high << 32);
    }
  }

  private void bitmap32(long base) {
    int cookie = in.getInt();
    boolean hasRuns = (cookie & 0xFFFF) == COOKIE_WITH_RUNS;
    check(hasRuns || cookie == COOKIE, "a 32-bit bitmap lacks its magic number");
    int containers = hasRuns ? (cookie >>> 16) + 1 : in.getInt();
    check(containers >= 0 && containers <= 1 << 16, "its number of containers is out of range");
    int runFlags = skip(hasRuns ? (containers + 7) / 8 : 0);
    int headers = skip(4 * containers);
    skip(hasRuns && containers < 4 ? 0 : 4 * containers); // offsets, for random access
    long previous = -1;
    for (int i = 0; i < containers; i++) {
      long key = in.getChar(headers + 4 * i);
      int count = in.getChar(headers + 4 * i + 2) + 1;
      check(key > previous, "its containers do not ascend");
      previous = key;
      boolean runs = hasRuns && (in.get(runFlags + i / 8) >> i % 8 & 1) != 0;
      container(base | key << 16, runs ? RUNS : count > MAX_ARRAY_VALUES ? BITMAP : ARRAY, count);
    }
  }

  /** Reads a radix tree in pre-order, and returns the top 48 bits that go with each slot. */
  private Map<Long, Long> leaves() {
    Map<Long, Long> bases = new HashMap<>();
    long declared = in.getLong();
    long previous = -1;
    for (long due = 1; due > 0; due--) {
      int type = in.get() & 0xFF;
      int children = in.getChar();
      int prefix = in.get() & 0xFF;
      check(type <= ART_LEAF && children <= 256 && prefix <= 6, "a node is out of range");
      skip(prefix);
      if (type < ART_LEAF) {
        due += children;
        skip(ART_BODY_BYTES[type]);
      } else {
        int key = skip(6);
        long slot = in.getLong();
        long high = Long.reverseBytes(in.getLong(key)) >>> 16;
        check(high > previous, "its leaves do not ascend");
        check(bases.put(slot, high << 16) == null, "two leaves share a container");
        previous = high;
      }
    }
    check(bases.size() == declared, "it has another number of leaves than it declares");
    return bases;
  }

  private void slots(Map<Long, Long> bases) {
    long arrays = Integer.toUnsignedLong(in.getInt());
    for (long array = 0; array < arrays; array++) {
      skip(1);
      long slots = Integer.toUnsignedLong(in.getInt());
      for (long slot = 0; slot < slots; slot++) {
        if (flag()) {
          int kind = in.get() & 0xFF;
          int count = in.getInt();
          check(kind <= ARRAY && count >= 0 && count <= CONTAINER_VALUES, "a container is out of range");
          Long base = bases.remove(array << 32 | slot);
          if (base != null) {
            container(base, kind, count);
          } else { // Java too ignores a container that no leaf has
            skip(kind == RUNS ? 4 * in.getChar() : kind == BITMAP ? CONTAINER_VALUES / 8 : 2 * count);
          }
        }
      }
    }
    check(bases.isEmpty(), "a leaf has no container");
    skip(16);
  }

  private void container(long base, int kind, int count) {
    int found = 0;
    if (kind == BITMAP) {
      for (int low = 0; low < CONTAINER_VALUES; low += 64) {
        for (long word = in.getLong(); word != 0; word &= word - 1, found++) {
          out.add(base + low + Long.numberOfTrailingZeros(word), 1);
        }
      }
    } else {
      int least = 0;
      for (int left = kind == RUNS ? in.getChar() : count; left > 0; left--) {
        int first = in.getChar();
        int length = kind == RUNS ? in.getChar() + 1 : 1;
        check(first >= least && first + length <= CONTAINER_VALUES,
            "a container's values do not ascend within 16 bits");
        out.add(base + first, length);
        least = first + length;
        found += length;
      }
    }
    check(found == count, "a container has another number of values than it declares");
    values += count;
  }

  private boolean flag() {
    byte flag = in.get();
    check(flag == 0 || flag == 1, "a flag is neither 0 nor 1");
    return flag == 1;
  }

  /** Returns where the skipped bytes start. */
  private int skip(int bytes) {
    check(bytes <= in.remaining(), "it is truncated");
    int start = in.position();
    in.position(start + bytes);
    return start;
  }

  private void check(boolean sound, String fault) {
    if (!sound) {
      throw new IllegalArgumentException("invalid " + format + " bitmap of " + in.limit()
          + " bytes: at byte " + in.position() + ", " + fault + "; is it in another format?");
    }
  }
}
