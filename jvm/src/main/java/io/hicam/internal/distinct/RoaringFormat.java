package io.hicam.internal.distinct;

import java.util.Locale;

/** A way to store a Roaring bitmap. Their first bytes overlap, so the user must name it. */
public enum RoaringFormat {
  /** The standard format of 32-bit bitmaps. */
  ROARING32,
  /** The portable format of 64-bit bitmaps. */
  ROARING64,
  /** The default format of Java's Roaring64NavigableMap. */
  JAVA_NAVIGABLE,
  /** The format of Java's Roaring64Bitmap. */
  JAVA_ART;

  /** There is a limit because a megabyte of runs can stand for billions of values. */
  private static final long MAX_VALUES = 1 << 30;

  /** Returns the format with the name that {@code hicam distinct --format} takes. */
  public static RoaringFormat named(String name) {
    for (RoaringFormat format : values()) {
      if (format.toString().equals(name)) {
        return format;
      }
    }
    throw new IllegalArgumentException("unknown Roaring format " + IdText.quote(name)
        + "; use roaring32, roaring64, java-navigable or java-art");
  }

  /** Returns {@code type} if a bitmap's values can stand for such ids. */
  public static IdType checkType(IdType type) {
    if (type == IdType.UUID) {
      throw new IllegalArgumentException(
          "cannot read a Roaring bitmap as uuid ids; use integer or hash64");
    }
    return type;
  }

  /**
   * Returns a bitmap as a partial. Its values are integer ids, or the hashes of hash64 ones. A
   * partial of that type is returned as it is, so that a column may hold both.
   */
  public byte[] toPartial(byte[] bitmap, IdType type) {
    IdSet set = new IdSet(checkType(type));
    if (PartialReader.hasMagic(bitmap)) {
      set.addPartial(bitmap);
      return bitmap;
    }
    // The first pass expands no runs, so a refusal takes time in proportion to the bytes.
    if (RoaringReader.read(bitmap, this, (first, length) -> {}) > MAX_VALUES) {
      throw new IllegalArgumentException("the " + this + " bitmap has more than " + MAX_VALUES
          + " values, which is the limit; split it");
    }
    RoaringReader.read(bitmap, this, (first, length) -> {
      for (int i = 0; i < length; i++) {
        set.add(type == IdType.INTEGER ? Key.ofInteger(first + i) : Key.ofHash(first + i));
      }
    });
    return set.toPartial();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
