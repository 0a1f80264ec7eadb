package io.hicam.internal.distinct;

/** What a set keeps of an id. These mappings are part of the stored format. */
public final class Key {
  private static final int CHUNKS = 1 << 16;

  final IdType type;
  final long head;
  /** Zero unless the id is a UUID. */
  final long tail;

  Key(IdType type, long head, long tail) {
    this.type = type;
    this.head = head;
    this.tail = tail;
  }

  static Key ofHash(long hash) {
    return new Key(IdType.HASH64, hash, 0);
  }

  static Key ofUuid(long high, long low) {
    long tail = low ^ mix(high);
    return new Key(IdType.UUID, high ^ mix(tail), tail);
  }

  static Key ofInteger(long id) {
    long x = id;
    if (x >>> 40 == 0) {
      x = ((x >>> 16) * 0x9E3779 & 0xFFFFFF) << 16 | x & 0xFFFF;
    } else {
      do {
        x = mix(x);
      } while (x >>> 40 == 0);
    }
    return new Key(IdType.INTEGER, x >>> 24 << 48 | x >>> 40 << 24 | x & 0xFFFFFF, 0);
  }

  /** Returns which of {@code slices} even ranges of chunks has this key, counted from 0. */
  public int slice(int slices) {
    return slice(head, checkSlices(slices));
  }

  /** Returns {@code slices} if a set can be cut into so many. */
  public static int checkSlices(long slices) {
    if (slices < 1 || slices > CHUNKS) {
      throw new IllegalArgumentException(
          "the number of slices is " + slices + "; it must be from 1 to " + CHUNKS);
    }
    return (int) slices;
  }

  static int slice(long head, int slices) {
    return (int) ((head >>> 48) * slices / CHUNKS);
  }

  /** Orders keys by head and then by tail, both unsigned. */
  static boolean less(long head, long tail, long otherHead, long otherTail) {
    return head == otherHead
        ? tail + Long.MIN_VALUE < otherTail + Long.MIN_VALUE
        : head + Long.MIN_VALUE < otherHead + Long.MIN_VALUE;
  }

  private static long mix(long value) {
    long x = (value ^ value >>> 30) * 0xBF58476D1CE4E5B9L;
    x = (x ^ x >>> 27) * 0x94D049BB133111EBL;
    return x ^ x >>> 31;
  }
}
