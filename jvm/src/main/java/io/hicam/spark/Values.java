package io.hicam.spark;

import io.hicam.internal.distinct.Call;
import io.hicam.internal.distinct.SqlFunction;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.StringTrimRight;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/** Turns Spark's values into the functions' arguments. */
final class Values {
  private Values() {}

  /** Refuses what would not count as COUNT(DISTINCT) does, or as the same ids do in Go. */
  static void check(SqlFunction function, DataType type) {
    boolean id = DataTypes.StringType.equals(type) || isInteger(type)
        || type instanceof DecimalType && ((DecimalType) type).scale() == 0;
    if (!(id && function.takesIds() || DataTypes.BinaryType.equals(type) || DataTypes.NullType.equals(type))) {
      throw function.refuse(type.sql());
    }
  }

  /**
   * Takes the padding off a CHAR column, as Hive does, so that an id is the same whatever column
   * holds it. Spark shows such a column as a string, and has its real type in the metadata.
   */
  static Expression unpadded(Expression column) {
    boolean padded = column instanceof NamedExpression
        && CharVarcharUtils.getRawType(((NamedExpression) column).metadata()).exists(type -> type instanceof CharType);
    return padded ? new StringTrimRight(column) : column;
  }

  /** Returns a constant's String or Long, or else null. */
  static Object constant(Expression argument) {
    Object value = argument.foldable() ? argument.eval(null) : null;
    if (value instanceof UTF8String) {
      return value.toString();
    }
    return value != null && isInteger(argument.dataType()) ? (Object) ((Number) value).longValue() : null;
  }

  /** Converts a value, not null, of a type that passed {@link #check}. */
  static Object argument(Call call, Object value) {
    if (!call.function().takesIds()) {
      return value;
    }
    if (value instanceof Number) {
      return call.type().ofNumber(((Number) value).longValue());
    }
    if (value instanceof byte[]) {
      return call.type().ofBinary((byte[]) value);
    }
    UTF8String text = value instanceof Decimal
        ? UTF8String.fromString(((Decimal) value).toJavaBigDecimal().toPlainString())
        : (UTF8String) value;
    return call.type().ofText(text.getBytes(), text.numBytes());
  }

  private static boolean isInteger(DataType type) {
    return DataTypes.LongType.equals(type) || DataTypes.IntegerType.equals(type)
        || DataTypes.ShortType.equals(type) || DataTypes.ByteType.equals(type);
  }
}
