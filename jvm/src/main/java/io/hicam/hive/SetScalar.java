package io.hicam.hive;

import io.hicam.internal.distinct.Call;
import io.hicam.internal.distinct.SqlFunction;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;

/** The functions of one value. */
abstract class SetScalar extends GenericUDF {
  private final SqlFunction function;
  private transient Call call;
  private transient Function<Object, Object> reader;

  SetScalar(SqlFunction function) {
    this.function = function;
  }

  @Override
  public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
    call = Values.bind(function, arguments);
    reader = Values.reader(call, arguments[0]);
    ObjectInspector binary = PrimitiveObjectInspectorFactory.javaByteArrayObjectInspector;
    switch (function) {
      case COUNT:
        return PrimitiveObjectInspectorFactory.javaLongObjectInspector;
      case SLICE:
        return PrimitiveObjectInspectorFactory.javaIntObjectInspector;
      case SPLIT:
        return ObjectInspectorFactory.getStandardListObjectInspector(binary);
      default:
        return binary;
    }
  }

  @Override
  public Object evaluate(DeferredObject[] arguments) throws HiveException {
    Object given = arguments[0].get();
    Object value = given == null ? null : reader.apply(given);
    Object result = value == null ? null : call.apply(value);
    return result instanceof byte[][] ? Arrays.asList((byte[][]) result) : result;
  }

  @Override
  public String getDisplayString(String[] arguments) {
    return getStandardDisplayString(function.toString(), arguments);
  }
}
