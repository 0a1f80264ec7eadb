package io.hicam.internal.distinct;

import java.util.List;
import java.util.Locale;

/**
 * The SQL functions, so that Spark and Hive agree on their names and arguments. The first argument
 * of each is a column, and the others are constants.
 */
public enum SqlFunction {
  /** Aggregates ids to their number. */
  COUNT_DISTINCT("id[, type]", 1, 2, "the exact number of distinct ids"),
  /** Aggregates ids to a partial. */
  PARTIAL("id[, type]", 1, 2, "the distinct ids, as a partial"),
  /** Aggregates partials to one. */
  MERGE("partial", 1, 1, "the union of the partials"),
  /** Aggregates disjoint partials to the sum of their counts. */
  COUNT_SLICES("partial", 1, 1, "the number of ids in slices that must not overlap"),
  /** Counts one partial. */
  COUNT("partial", 1, 1, "the number of ids in the partial"),
  /** Gives an id's slice. Its type has no default, as a wrong one would count an id twice. */
  SLICE("id, type, slices", 3, 3, "the id's slice, from 0"),
  /** Cuts one partial into slices. */
  SPLIT("partial, slices", 2, 2, "an array of the partial's slices"),
  /** Converts one Roaring bitmap. */
  FROM_ROARING("bitmap, format, type", 3, 3, "the Roaring bitmap, as a partial");

  private final String parameters;
  private final int least;
  private final int most;
  private final String result;

  SqlFunction(String parameters, int least, int most, String result) {
    this.parameters = parameters;
    this.least = least;
    this.most = most;
    this.result = result;
  }

  /** Returns whether the first argument is an id, and not a binary value. */
  public boolean takesIds() {
    return parameters.startsWith("id");
  }

  /** Returns whether the result is a number of ids. */
  public boolean counts() {
    return this == COUNT_DISTINCT || this == COUNT_SLICES || this == COUNT;
  }

  /** Returns a line of help. */
  public String usage() {
    return this + "(" + parameters + ") - " + result;
  }

  /** Returns the error for a first argument of this SQL type. */
  public IllegalArgumentException refuse(String sqlType) {
    return misuse("its first argument is " + sqlType + ", and must be " + (takesIds()
        ? "text with no collation, an integer, a decimal with no fraction, or binary" : "binary"));
  }

  /**
   * Checks the arguments after the first. Each is a String or a Long if it is such a constant, and
   * otherwise null.
   */
  public Call bind(int arguments, List<Object> constants) {
    if (arguments < least || arguments > most) {
      throw misuse("it was given " + arguments + (arguments == 1 ? " argument" : " arguments"));
    }
    switch (this) {
      case COUNT_DISTINCT:
      case PARTIAL:
        return new Call(this, constants.isEmpty() ? IdType.HASH64 : type(constants.get(0)), 0, null);
      case SLICE:
        return new Call(this, type(constants.get(0)), slices(constants.get(1)), null);
      case SPLIT:
        return new Call(this, null, slices(constants.get(0)), null);
      case FROM_ROARING:
        return new Call(this, RoaringFormat.checkType(type(constants.get(1))), 0,
            RoaringFormat.named(constant(constants.get(0), String.class, "format", "'roaring64'")));
      default:
        return new Call(this, null, 0, null);
    }
  }

  private IdType type(Object value) {
    return IdType.named(constant(value, String.class, "type", "'integer'"));
  }

  private int slices(Object value) {
    return Key.checkSlices(constant(value, Long.class, "slices", "256"));
  }

  private <T> T constant(Object value, Class<T> kind, String name, String example) {
    if (!kind.isInstance(value)) {
      throw misuse(name + " must be a constant such as " + example);
    }
    return kind.cast(value);
  }

  private IllegalArgumentException misuse(String fault) {
    return new IllegalArgumentException(this + "(" + parameters + "): " + fault);
  }

  @Override
  public String toString() {
    return "hicam_" + name().toLowerCase(Locale.ROOT);
  }
}
