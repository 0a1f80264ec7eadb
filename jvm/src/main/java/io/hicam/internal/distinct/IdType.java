package io.hicam.internal.distinct;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.hicam.internal.XxHash64;
import java.nio.ByteBuffer;
import java.util.Locale;

/** Which ids a set takes, and how it tells them apart. */
public enum IdType {
  /** Any text but the empty one, kept as its xxHash64 with Spark's seed. */
  HASH64,
  /** 32 hexadecimal digits in any letter case, plain or grouped 8-4-4-4-12. */
  UUID,
  /** Decimals from -2^63 to 2^64-1; a negative one is its two's complement. */
  INTEGER;

  private static final long SPARK_SEED = 42;

  /** Returns the type named hash64, uuid or integer. */
  public static IdType named(String name) {
    for (IdType type : values()) {
      if (type.toString().equals(name)) {
        return type;
      }
    }
    throw new IllegalArgumentException(
        "unknown id type " + IdText.quote(name) + "; use hash64, uuid or integer");
  }

  /** Returns the key of the id whose UTF-8 text is the first {@code length} bytes. */
  public Key ofText(byte[] text, int length) {
    if (length == 0) {
      throw new IllegalArgumentException(
          "id \"\" is empty; expected at least one character. To skip such ids, pass nullif(id, '')");
    }
    switch (this) {
      case UUID:
        return IdText.uuid(text, length);
      case INTEGER:
        return Key.ofInteger(IdText.integer(text, length));
      default:
        return Key.ofHash(XxHash64.hash(text, length, SPARK_SEED));
    }
  }

  /** Returns the key of the id with this number's digits. */
  public Key ofNumber(long id) {
    if (this == INTEGER) {
      return Key.ofInteger(id);
    }
    byte[] digits = Long.toString(id).getBytes(US_ASCII);
    return ofText(digits, digits.length);
  }

  /** Returns the key of a binary value: a UUID's 16 bytes, or else text. */
  public Key ofBinary(byte[] id) {
    if (this == UUID && id.length == 16) {
      ByteBuffer halves = ByteBuffer.wrap(id);
      return Key.ofUuid(halves.getLong(0), halves.getLong(8));
    }
    return ofText(id, id.length);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
