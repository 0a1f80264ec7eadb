package io.hicam.internal.distinct;

import java.nio.ByteBuffer;

/** The layout and the checksum that a partial's reader and writer share. */
final class Frames {
  /** DE AD BE EF, read as little-endian. */
  static final int MAGIC = 0xEFBEADDE;
  static final byte VERSION = 1;
  /** The number of the mappings in {@link Key}. */
  static final byte MAPPING = 1;
  static final int HEADER_BYTES = 7;
  static final int FRAME_BYTES = 16 << 10;
  static final int PREFIX_BYTES = 3;
  static final int CHECKSUM_BYTES = 4;
  /** The coding that follows the Rice codings, 0 to 63. */
  static final int RUNS = 64;

  private static final int LINK_BYTES = 12;

  /** Java 8 has no CRC-32C. Entry 256 * n + b is the effect of byte b with n bytes after it. */
  private static final int[] CRC = new int[8 * 256];

  static {
    for (int i = 0; i < CRC.length; i++) {
      int crc = i < 256 ? i : CRC[i - 256];
      for (int bit = 0; bit < 8; bit++) {
        crc = crc >>> 1 ^ -(crc & 1) & 0x82F63B78;
      }
      CRC[i] = crc;
    }
  }

  private Frames() {}

  static int start(int frame) {
    return HEADER_BYTES + frame * FRAME_BYTES;
  }

  static int blocksStart(int frame) {
    return start(frame) + PREFIX_BYTES + (frame == 0 ? 0 : LINK_BYTES);
  }

  /** Returns the checksum that belongs at {@code end}. The buffer is little-endian. */
  static int checksum(ByteBuffer partial, int frame, int end) {
    int header = update(-1, partial, 0, HEADER_BYTES);
    return ~update(update(header, frame), partial, start(frame), end);
  }

  private static int update(int seed, ByteBuffer bytes, int from, int to) {
    int crc = seed;
    int at = from;
    for (; to - at >= 8; at += 8) {
      crc = update(crc, bytes.getLong(at));
    }
    for (; at < to; at++) {
      crc = crc >>> 8 ^ CRC[(crc ^ bytes.get(at)) & 0xFF];
    }
    return crc;
  }

  private static int update(int seed, long word) {
    long bytes = word ^ seed & 0xFFFFFFFFL;
    int crc = 0;
    for (int i = 0; i < 8; i++) {
      crc ^= CRC[256 * (7 - i) + ((int) (bytes >>> 8 * i) & 0xFF)];
    }
    return crc;
  }
}
