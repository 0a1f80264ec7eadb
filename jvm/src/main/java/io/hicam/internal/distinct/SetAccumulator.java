package io.hicam.internal.distinct;

/** The aggregates that build a set. Their state is a partial. */
final class SetAccumulator implements Accumulator {
  private final SqlFunction function;
  private final IdSet set;

  SetAccumulator(SqlFunction function, IdType type) {
    this.function = function;
    set = new IdSet(type);
  }

  @Override
  public void add(Object value) {
    if (function.takesIds()) {
      set.add((Key) value);
    } else {
      set.addPartial((byte[]) value);
    }
  }

  @Override
  public void addAll(Accumulator other) {
    set.addAll(((SetAccumulator) other).set);
  }

  @Override
  public byte[] state() {
    return set.toPartial();
  }

  @Override
  public void addState(byte[] state) {
    set.addPartial(state);
  }

  @Override
  public Object result() {
    return function.counts() ? (Object) set.count() : set.toPartial();
  }

  @Override
  public long memoryBytes() {
    return set.memoryBytes();
  }
}
