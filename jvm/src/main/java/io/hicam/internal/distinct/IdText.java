package io.hicam.internal.distinct;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** Parses ids as Go does. The JDK's parsers take more: other scripts' digits, and "1-2-3-4-5". */
final class IdText {
  private static final int SHOWN = 48;
  private static final long MAX_TENTH = Long.divideUnsigned(-1, 10);
  /** The value of each byte as a hexadecimal digit, or -1. */
  private static final byte[] HEX = new byte[256];

  static {
    Arrays.fill(HEX, (byte) -1);
    for (int c = 0; c < 128; c++) {
      HEX[c] = (byte) Character.digit(c, 16);
    }
  }

  private IdText() {}

  static long integer(byte[] text, int length) {
    boolean negative = text[0] == '-';
    int at = negative || text[0] == '+' ? 1 : 0;
    boolean valid = at < length;
    long value = 0;
    for (; valid && at < length; at++) {
      int digit = text[at] - '0';
      valid = digit >= 0 && digit <= 9 && value >= 0
          && (value < MAX_TENTH || value == MAX_TENTH && digit <= 5);
      value = value * 10 + digit;
    }
    if (!valid || negative && value < 0 && value != Long.MIN_VALUE) {
      throw bad(text, length, "an integer; expected decimal digits, from " + Long.MIN_VALUE
          + " to " + Long.toUnsignedString(-1));
    }
    return negative ? -value : value;
  }

  static Key uuid(byte[] text, int length) {
    boolean grouped =
        length == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
    if (grouped || length == 32) {
      int gap = grouped ? 1 : 0;
      long a = hex(text, 0, 8);
      long b = hex(text, 8 + gap, 4);
      long c = hex(text, 12 + 2 * gap, 4);
      long d = hex(text, 16 + 3 * gap, 4);
      long e = hex(text, 20 + 4 * gap, 12);
      if ((a | b | c | d | e) >= 0) {
        return Key.ofUuid(a << 32 | b << 16 | c, d << 48 | e);
      }
    }
    throw bad(text, length, "a uuid; expected 32 hexadecimal digits, plain or grouped 8-4-4-4-12");
  }

  /** The result is negative if any of the at most 12 bytes is no digit. */
  private static long hex(byte[] text, int from, int digits) {
    long value = 0;
    for (int at = from; at < from + digits; at++) {
      value = value << 4 | HEX[text[at] & 0xFF];
    }
    return value;
  }

  private static IllegalArgumentException bad(byte[] text, int length, String wanted) {
    String id = new String(text, 0, Math.min(length, 8 * SHOWN), UTF_8);
    return new IllegalArgumentException("id " + quote(id) + " is not " + wanted);
  }

  /** Makes a user's text short and safe to print. */
  static String quote(String text) {
    StringBuilder quoted = new StringBuilder("\"");
    text.codePoints().limit(SHOWN).forEach(c -> {
      if (Character.isISOControl(c) || Character.getType(c) == Character.FORMAT) {
        quoted.append(String.format("\\u%04x", c));
      } else {
        quoted.append(c == '"' || c == '\\' ? "\\" : "").appendCodePoint(c);
      }
    });
    return quoted.append(text.codePointCount(0, text.length()) > SHOWN ? "\"..." : "\"").toString();
  }
}
