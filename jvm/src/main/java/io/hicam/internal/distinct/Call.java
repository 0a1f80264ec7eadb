package io.hicam.internal.distinct;

import java.io.Serializable;

/** A {@link SqlFunction} with its constant arguments. It travels in the engine's plan. */
public final class Call implements Serializable {
  private static final long serialVersionUID = 1;

  private final SqlFunction function;
  private final IdType type;
  private final int slices;
  private final RoaringFormat format;

  Call(SqlFunction function, IdType type, int slices, RoaringFormat format) {
    this.function = function;
    this.type = type;
    this.slices = slices;
    this.format = format;
  }

  /** Returns the function. */
  public SqlFunction function() {
    return function;
  }

  /** Returns the id type, or null if the partials tell it. */
  public IdType type() {
    return type;
  }

  /** Returns an aggregate's accumulator for a new group. */
  public Accumulator newAccumulator() {
    return function == SqlFunction.COUNT_SLICES ? new SliceCount() : new SetAccumulator(function, type);
  }

  /** Applies a scalar function to a value as for {@link Accumulator#add}. */
  public Object apply(Object value) {
    switch (function) {
      case COUNT:
        return Partials.count((byte[]) value);
      case SLICE:
        return ((Key) value).slice(slices);
      case SPLIT:
        return Partials.split((byte[]) value, slices);
      case FROM_ROARING:
        return format.toPartial((byte[]) value, type);
      default:
        throw new IllegalStateException(function + " is an aggregate");
    }
  }

  /** Returns the SQL for the arguments, given that of the first. */
  public String arguments(String first) {
    return first + (format == null ? "" : ", '" + format + "'")
        + (type == null ? "" : ", '" + type + "'") + (slices == 0 ? "" : ", " + slices);
  }

  @Override
  public String toString() {
    return function + "(" + arguments("_") + ")";
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Call && toString().equals(other.toString());
  }

  /** Is the same in every JVM, unlike that of an enum. */
  @Override
  public int hashCode() {
    return toString().hashCode();
  }
}
