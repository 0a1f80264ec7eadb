package io.hicam.hive;

import io.hicam.internal.distinct.Call;
import io.hicam.internal.distinct.IdType;
import io.hicam.internal.distinct.SqlFunction;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector.PrimitiveCategory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.BinaryObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.HiveCharObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.StringObjectInspector;
import org.apache.hadoop.io.Text;

/** Turns Hive's values into the functions' arguments. */
final class Values {
  private Values() {}

  /** Checks all the arguments while the query is compiled. */
  static Call bind(SqlFunction function, ObjectInspector[] arguments) throws UDFArgumentException {
    try {
      Call call = function.bind(arguments.length,
          Arrays.stream(arguments).skip(1).map(Values::constant).collect(Collectors.toList()));
      reader(call, arguments[0]);
      return call;
    } catch (IllegalArgumentException e) {
      throw new UDFArgumentException(e.getMessage());
    }
  }

  /**
   * Returns what converts the first argument, if not null. A lazily read value may turn out to be
   * NULL only then, and gives null.
   */
  static Function<Object, Object> reader(Call call, ObjectInspector column) {
    PrimitiveCategory category = category(column);
    IdType type = call.type();
    if (category == PrimitiveCategory.VOID) {
      return value -> null;
    }
    if (category == PrimitiveCategory.BINARY) {
      Function<Object, byte[]> bytes = ((BinaryObjectInspector) column)::getPrimitiveJavaObject;
      return call.function().takesIds() ? bytes.andThen(type::ofBinary) : bytes::apply;
    }
    if (call.function().takesIds() && column instanceof PrimitiveObjectInspector) {
      PrimitiveObjectInspector primitive = (PrimitiveObjectInspector) column;
      if (isInteger(category)) {
        return value -> type.ofNumber(PrimitiveObjectInspectorUtils.getLong(value, primitive));
      }
      if (category == PrimitiveCategory.STRING) {
        return value -> key(type, ((StringObjectInspector) column).getPrimitiveWritableObject(value));
      }
      if (category == PrimitiveCategory.CHAR) {
        return value -> key(type,
            ((HiveCharObjectInspector) column).getPrimitiveWritableObject(value).getStrippedValue());
      }
      if (category == PrimitiveCategory.VARCHAR || category == PrimitiveCategory.DECIMAL) {
        // Spark declares every decimal so, whatever its digits. Through the inspector, a long one
        // would turn into NULL, and a fine fraction would be rounded away.
        boolean anyDigits = "decimal(38,18)".equals(column.getTypeName());
        return value -> {
          Object id = anyDigits && value instanceof HiveDecimal ? value : primitive.getPrimitiveJavaObject(value);
          if (id instanceof HiveDecimal && ((HiveDecimal) id).scale() > 0) {
            throw new IllegalArgumentException("id " + id + " has a fraction; expected a whole number");
          }
          return id == null ? null : key(type, new Text(id.toString()));
        };
      }
    }
    throw call.function().refuse(column.getTypeName());
  }

  private static Object key(IdType type, Text id) {
    return type.ofText(id.getBytes(), id.getLength());
  }

  /** Returns a constant's String or Long, or else null. */
  private static Object constant(ObjectInspector argument) {
    Object value = argument instanceof ConstantObjectInspector
        ? ((ConstantObjectInspector) argument).getWritableConstantValue() : null;
    if (value != null && isInteger(category(argument))) {
      return Long.valueOf(value.toString());
    }
    return value instanceof Text ? value.toString() : null;
  }

  private static PrimitiveCategory category(ObjectInspector inspector) {
    return inspector instanceof PrimitiveObjectInspector
        ? ((PrimitiveObjectInspector) inspector).getPrimitiveCategory() : PrimitiveCategory.UNKNOWN;
  }

  private static boolean isInteger(PrimitiveCategory category) {
    return category == PrimitiveCategory.LONG || category == PrimitiveCategory.INT
        || category == PrimitiveCategory.SHORT || category == PrimitiveCategory.BYTE;
  }
}
