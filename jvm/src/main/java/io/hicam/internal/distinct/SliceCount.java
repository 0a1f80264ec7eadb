package io.hicam.internal.distinct;

import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/**
 * Adds up the counts of partials that provably share no id, without keeping their ids.
 *
 * <p>A slice holds the keys of one range, so each partial is remembered as its first and last key.
 * If no two of those ranges meet, no key is in two partials and the sum is exact. Slices of one
 * cut never meet. Slice 1 of 2 and slice 2 of 4 do, and are refused.
 *
 * <p>The state is the id type, the sum, and 32 bytes for each slice that has ids. Neighbouring
 * ranges are not joined, since a slice that comes later may lie between them.
 */
final class SliceCount implements Accumulator {
  private static final int RANGE_BYTES = 32;
  private static final int RANGE_HEAP_BYTES = 112;
  private static final Comparator<Key> KEY_ORDER =
      Comparator.<Key, Long>comparing(key -> key.head, Long::compareUnsigned)
          .thenComparing(key -> key.tail, Long::compareUnsigned);

  /** The last key of each slice, by its first. */
  private final TreeMap<Key, Key> ranges = new TreeMap<>(KEY_ORDER);
  private IdType type;
  private long count;

  @Override
  public void add(Object value) {
    PartialReader reader = new PartialReader((byte[]) value);
    require(reader.type);
    if (reader.next()) {
      Key first = new Key(type, reader.head, reader.tail);
      count += reader.finish();
      addRange(first, new Key(type, reader.head, reader.tail));
    }
  }

  @Override
  public void addAll(Accumulator other) {
    byte[] state = other.state();
    if (state != null) {
      addState(state);
    }
  }

  @Override
  public byte[] state() {
    if (type == null) {
      return null;
    }
    ByteBuffer state = ByteBuffer.allocate(1 + Long.BYTES + RANGE_BYTES * ranges.size());
    state.put((byte) type.ordinal()).putLong(count);
    ranges.forEach((first, last) ->
        state.putLong(first.head).putLong(first.tail).putLong(last.head).putLong(last.tail));
    return state.array();
  }

  @Override
  public void addState(byte[] bytes) {
    ByteBuffer state = ByteBuffer.wrap(bytes);
    require(IdType.values()[state.get()]);
    count += state.getLong();
    while (state.hasRemaining()) {
      Key first = new Key(type, state.getLong(), state.getLong());
      Key last = new Key(type, state.getLong(), state.getLong());
      addRange(first, last);
    }
  }

  @Override
  public Object result() {
    return count;
  }

  @Override
  public long memoryBytes() {
    return 80 + (long) RANGE_HEAP_BYTES * ranges.size();
  }

  private void require(IdType added) {
    if (type != null && type != added) {
      throw new IllegalArgumentException("cannot add slices of " + added + " ids to slices of "
          + type + " ids; build all the partials with one id type");
    }
    type = added;
  }

  private void addRange(Key first, Key last) {
    // The kept ranges are disjoint, so of those that start by the end of the new one, the latest
    // reaches furthest.
    Map.Entry<Key, Key> nearest = ranges.floorEntry(last);
    if (nearest != null && KEY_ORDER.compare(nearest.getValue(), first) >= 0) {
      throw new IllegalArgumentException(SqlFunction.COUNT_SLICES + ": two slices overlap, in chunks "
          + chunks(nearest.getKey(), nearest.getValue()) + " and " + chunks(first, last)
          + ", so an id could count twice. Unite the partials of each slice with hicam_merge first. "
          + "If they were cut with different numbers of slices or with another id type than '" + type
          + "', cut them again with hicam_split");
    }
    ranges.put(first, last);
  }

  private static String chunks(Key first, Key last) {
    return (first.head >>> 48) + "-" + (last.head >>> 48);
  }
}
