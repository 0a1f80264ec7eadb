package io.hicam.internal;

import static java.lang.Long.rotateLeft;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** XXH64, which neither the JDK nor Hive has. */
public final class XxHash64 {
  private static final long P1 = 0x9E3779B185EBCA87L;
  private static final long P2 = 0xC2B2AE3D27D4EB4FL;
  private static final long P3 = 0x165667B19E3779F9L;
  private static final long P4 = 0x85EBCA77C2B2AE63L;
  private static final long P5 = 0x27D4EB2F165667C5L;

  private XxHash64() {}

  /** Hashes the first {@code length} bytes. */
  public static long hash(byte[] bytes, int length, long seed) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    int at = length & -32;
    long h = (at > 0 ? stripes(in, at, seed) : seed + P5) + length;
    for (; length - at >= 8; at += 8) {
      h = rotateLeft(h ^ round(0, in.getLong(at)), 27) * P1 + P4;
    }
    if (length - at >= 4) {
      h = rotateLeft(h ^ (in.getInt(at) & 0xFFFFFFFFL) * P1, 23) * P2 + P3;
      at += 4;
    }
    for (; at < length; at++) {
      h = rotateLeft(h ^ (bytes[at] & 0xFF) * P5, 11) * P1;
    }
    h = (h ^ h >>> 33) * P2;
    h = (h ^ h >>> 29) * P3;
    return h ^ h >>> 32;
  }

  private static long stripes(ByteBuffer in, int end, long seed) {
    long a = seed + P1 + P2;
    long b = seed + P2;
    long c = seed;
    long d = seed - P1;
    for (int at = 0; at < end; at += 32) {
      a = round(a, in.getLong(at));
      b = round(b, in.getLong(at + 8));
      c = round(c, in.getLong(at + 16));
      d = round(d, in.getLong(at + 24));
    }
    long h = rotateLeft(a, 1) + rotateLeft(b, 7) + rotateLeft(c, 12) + rotateLeft(d, 18);
    return fold(fold(fold(fold(h, a), b), c), d);
  }

  private static long round(long sum, long lane) {
    return rotateLeft(sum + lane * P2, 31) * P1;
  }

  private static long fold(long h, long sum) {
    return (h ^ round(0, sum)) * P1 + P4;
  }
}
