package io.hicam.internal.distinct;

import java.util.ArrayList;
import java.util.List;

/**
 * The buffer of an aggregate: a set of ids of one type, for one thread.
 *
 * <p>All but its newest keys are held compressed, as partials. Those are united whenever the later
 * ones have as many keys as the first, so the work per key is bounded and the memory stays within
 * a small multiple of the result.
 */
public final class IdSet {
  /** A partial of fewer keys is cheaper to take apart than to keep. */
  private static final int SMALL_PARTIAL_KEYS = 1024;
  /** Lest a few runs of very many keys put off the uniting of sparse ones for too long. */
  private static final long MAX_LATER_BYTES = 128 << 20;

  private IdType type;
  private PendingKeys pending;
  private final List<byte[]> partials = new ArrayList<>();
  private long firstKeys;
  private long laterKeys;
  private long bytes;

  /** Makes an empty set. If {@code type} is null, the first addition decides it. */
  public IdSet(IdType type) {
    if (type != null) {
      require(type);
    }
  }

  /** Adds one id. */
  public void add(Key key) {
    require(key.type);
    add(key.head, key.tail);
  }

  /** Checks a partial and adds its ids. The set may keep the array, which must not change. */
  public void addPartial(byte[] partial) {
    PartialReader reader = new PartialReader(partial);
    long keys = reader.finish();
    require(reader.type);
    if (keys >= SMALL_PARTIAL_KEYS) {
      keep(partial, keys);
      return;
    }
    for (reader = new PartialReader(partial); reader.next(); ) {
      add(reader.head, reader.tail);
    }
  }

  /** Adds the ids of another set. */
  public void addAll(IdSet other) {
    if (other.type == null) {
      return;
    }
    require(other.type);
    byte[] partial = other.toPartial();
    if (other.firstKeys >= SMALL_PARTIAL_KEYS) {
      keep(partial, other.firstKeys); // it is checked already
    } else {
      addPartial(partial);
    }
  }

  /** Returns the number of ids. */
  public long count() {
    if (partials.isEmpty()) {
      return type == null ? 0 : pending.distinct();
    }
    flush();
    return partials.size() == 1 ? firstKeys : Union.of(partials, null);
  }

  /** Returns the set as a partial, which the caller must not change, or null if it has no type. */
  public byte[] toPartial() {
    if (type == null) {
      return null;
    }
    flush();
    if (partials.size() > 1) {
      unite();
    }
    return partials.isEmpty() ? new PartialWriter(type, 0).finish() : partials.get(0);
  }

  /** Returns about how much of the heap the set holds. */
  public long memoryBytes() {
    return 160 + bytes + (type == null ? 0 : pending.memoryBytes());
  }

  private void require(IdType added) {
    if (type == null) {
      type = added;
      pending = new PendingKeys(type);
    } else if (type != added) {
      throw new IllegalArgumentException("cannot merge " + added + " ids into a set of " + type
          + " ids; build all the partials with one id type");
    }
  }

  private void add(long head, long tail) {
    if (!pending.add(head, tail)) {
      int keys = pending.size();
      keep(pending.drain(type), keys);
    }
  }

  private void flush() {
    int keys = pending.distinct();
    if (keys > 0) {
      keep(pending.drain(type), keys);
    }
  }

  private void keep(byte[] partial, long keys) {
    partials.add(partial);
    bytes += partial.length;
    if (partials.size() == 1) {
      firstKeys = keys;
      return;
    }
    laterKeys += keys;
    if (laterKeys >= firstKeys || bytes - partials.get(0).length > MAX_LATER_BYTES) {
      unite();
    }
  }

  private void unite() {
    PartialWriter writer = new PartialWriter(type, bytes);
    long keys = Union.of(partials, writer);
    byte[] united = writer.finish();
    partials.clear();
    bytes = 0;
    laterKeys = 0;
    keep(united, keys);
  }
}
