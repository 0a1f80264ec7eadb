package io.hicam.internal.distinct;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A cursor over the keys of a partial, which it checks as it goes: the partial is valid once
 * {@link #next} has returned false. It decodes in place, so thousands can be open in one merge.
 */
final class PartialReader {
  private static final String BAD_LENGTH = "a block's length does not match its count";
  private static final String BAD_ORDER = "its keys do not ascend";

  final IdType type;
  long head;
  long tail;
  /** The keys passed so far, the current one included. */
  long count;

  private final ByteBuffer data;
  private final int size;
  private final boolean wide;

  private int frame = -1;
  private boolean lastFrame;
  private int checksum;
  private int blocksEnd;

  private int at;
  private int blockEnd;
  private long blockHead;
  private int keysLeft;
  private int coding;
  private int tailAt;
  private long lowBit;
  private long highBit;
  private int runLeft;
  private long absent;

  PartialReader(byte[] partial) {
    data = ByteBuffer.wrap(partial).order(ByteOrder.LITTLE_ENDIAN);
    size = partial.length;
    if (size >= 4 && !hasMagic(partial)) {
      throw invalid(String.format("it starts with %08X, not DEADBEEF; if it is a Roaring bitmap, "
          + "pass it through hicam_from_roaring", Integer.reverseBytes(data.getInt(0))));
    }
    need(Frames.HEADER_BYTES);
    if (partial[4] != Frames.VERSION) {
      throw invalid("format version " + (partial[4] & 0xFF) + ", and this jar reads version "
          + Frames.VERSION);
    }
    if (partial[5] < 1 || partial[5] > IdType.values().length || partial[6] != Frames.MAPPING) {
      throw invalid("unknown id type " + (partial[5] & 0xFF) + " or hash " + (partial[6] & 0xFF));
    }
    type = IdType.values()[partial[5] - 1];
    wide = type == IdType.UUID;
  }

  static boolean hasMagic(byte[] bytes) {
    return bytes.length >= 4
        && ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(0) == Frames.MAGIC;
  }

  boolean next() {
    if (keysLeft == 0) {
      return nextBlock();
    }
    long gap = coding == Frames.RUNS ? runGap() : riceGap();
    moveTo(head + gap + (wide ? 0 : 1));
    return true;
  }

  /** Checks the rest and returns the number of all keys, without walking through runs. */
  long finish() {
    while (next()) {
      if (runLeft > 0) {
        check(Key.less(head, 0, head + runLeft, 0), BAD_ORDER);
        head += runLeft;
        count += runLeft;
        keysLeft -= runLeft;
        runLeft = 0;
      }
    }
    return count;
  }

  /** A sum that overflowed shows here as a key out of order. */
  private void moveTo(long nextHead) {
    long nextTail = 0;
    if (wide) {
      nextTail = data.getLong(tailAt);
      tailAt += 8;
    }
    check(count == 0 || Key.less(head, tail, nextHead, nextTail), BAD_ORDER);
    head = nextHead;
    tail = nextTail;
    count++;
    keysLeft--;
  }

  private void nextFrame() {
    int start = Frames.start(++frame);
    need((long) start + Frames.PREFIX_BYTES);
    int flag = data.get(start);
    int length = data.getChar(start + 1);
    lastFrame = flag == 1;
    blockEnd = Frames.blocksStart(frame);
    int used = blockEnd - start + length + Frames.CHECKSUM_BYTES;
    check((flag == 0 || lastFrame) && used <= Frames.FRAME_BYTES
        && (length > 0 || frame == 0 && lastFrame), "its flag or length is out of range");
    long end = (long) start + (lastFrame ? used : Frames.FRAME_BYTES);
    need(end);
    if (lastFrame && end < size) {
      throw invalid("bytes follow its last frame");
    }
    int checksumAt = (int) end - Frames.CHECKSUM_BYTES;
    check(data.getInt(checksumAt) == Frames.checksum(data, frame, checksumAt),
        "checksum mismatch: it is damaged or out of place");
    int link = start + Frames.PREFIX_BYTES;
    check(frame == 0 || data.getLong(link) == count && data.getInt(link + 8) == checksum,
        "it does not continue the frame before it");
    checksum = data.getInt(checksumAt);
    blocksEnd = blockEnd + length;
    blockHead = 0;
  }

  private boolean nextBlock() {
    while (blockEnd == blocksEnd) {
      if (lastFrame) {
        return false;
      }
      nextFrame();
    }
    at = blockEnd;
    long delta = uvarint(blocksEnd);
    long length = uvarint(blocksEnd);
    check(length >= 0 && length <= blocksEnd - at && !Key.less(blockHead + delta, 0, blockHead, 0),
        "a block's head or length is out of range");
    blockHead += delta;
    blockEnd = at + (int) length;
    long gaps = uvarint(blockEnd);
    check(gaps >>> 16 == 0, "a block's count is out of range");
    keysLeft = (int) gaps + 1;
    tailAt = at;
    at += wide ? 8 * keysLeft : 0;
    check(gaps == 0 ? at == blockEnd : at < blockEnd, BAD_LENGTH);
    if (gaps > 0) {
      coding = data.get(at++) & 0xFF;
      if (coding < Frames.RUNS) {
        startRice((int) gaps);
      } else if (coding == Frames.RUNS && !wide) {
        startRun();
      } else {
        throw damaged("a block has the unknown coding " + coding);
      }
    }
    moveTo(blockHead);
    return true;
  }

  /** Counting the ones beforehand keeps {@link #riceGap} inside the block. */
  private void startRice(int gaps) {
    int highs = at + (gaps * coding + 7) / 8;
    int ones = 0;
    for (int i = highs; i < blockEnd; i++) {
      ones += Integer.bitCount(data.get(i) & 0xFF);
    }
    check(ones == gaps && data.get(blockEnd - 1) != 0, BAD_LENGTH);
    lowBit = 8L * at;
    highBit = 8L * highs;
  }

  private long riceGap() {
    long low = bits(lowBit);
    if (coding > 56) {
      low |= bits(lowBit + 56) << 56;
    }
    lowBit += coding;
    long from = highBit;
    long word;
    while ((word = bits(highBit)) == 0) {
      highBit += 56;
    }
    highBit += Long.numberOfTrailingZeros(word) + 1;
    long high = highBit - from - 1;
    check(high << coding >>> coding == high, BAD_ORDER);
    return high << coding | low & (1L << coding) - 1;
  }

  /** Returns at least 56 bits from a position on, with zeros past the end of the partial. */
  private long bits(long position) {
    int from = (int) (position >>> 3);
    // A partial is longer than a word, so the last word can stand in for one that sticks out.
    int over = Math.max(0, from - (size - 8));
    return over >= 8 ? 0 : data.getLong(from - over) >>> 8 * over >>> (position & 7);
  }

  /** Reads the run whose first key is the next of those left. */
  private void startRun() {
    runLeft = keysLeft - 1;
    if (at < blockEnd) {
      long rest = uvarint(blockEnd);
      absent = uvarint(blockEnd) + 1;
      check(rest >= 0 && rest < runLeft, BAD_LENGTH);
      check(absent != 0, BAD_ORDER);
      runLeft = (int) rest;
    }
  }

  private long runGap() {
    if (runLeft > 0) {
      runLeft--;
      return 0;
    }
    long gap = absent;
    startRun();
    return gap;
  }

  private long uvarint(int end) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      check(at < end, BAD_LENGTH);
      int b = data.get(at++) & 0xFF;
      check(shift < 63 || b <= 1, "a number has more than 64 bits");
      value |= (b & 0x7FL) << shift;
      if (b < 0x80) {
        return value;
      }
    }
  }

  private void need(long bytes) {
    if (size < bytes) {
      throw invalid("it is truncated");
    }
  }

  private void check(boolean sound, String fault) {
    if (!sound) {
      throw damaged(fault);
    }
  }

  private IllegalArgumentException damaged(String fault) {
    return invalid("frame " + frame + " at byte " + Frames.start(frame) + ": " + fault);
  }

  private IllegalArgumentException invalid(String fault) {
    return new IllegalArgumentException("invalid partial of " + size + " bytes: " + fault);
  }
}
