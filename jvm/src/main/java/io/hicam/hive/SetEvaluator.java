package io.hicam.hive;

import io.hicam.internal.distinct.Accumulator;
import io.hicam.internal.distinct.Call;
import java.io.Serializable;
import java.util.function.Function;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.BinaryObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;

/**
 * The aggregates. What passes between their stages is a binary state. Hive's plan keeps an
 * evaluator's fields only if it is Serializable, and the later stages are not told the constants.
 */
@SuppressWarnings("deprecation") // Hive's own signatures have the deprecated AggregationBuffer
final class SetEvaluator extends GenericUDAFEvaluator implements Serializable {
  private static final long serialVersionUID = 1;

  /** Tells its size, so that Hive flushes a map task's groups before the heap is full. */
  @AggregationType(estimable = true)
  static final class Buffer extends AbstractAggregationBuffer {
    private Accumulator accumulator;

    @Override
    public int estimate() {
      return (int) Math.min(accumulator.memoryBytes(), Integer.MAX_VALUE);
    }
  }

  private final Call call;
  private transient Function<Object, Object> reader;
  private transient BinaryObjectInspector states;

  SetEvaluator(Call call) {
    this.call = call;
  }

  @Override
  public ObjectInspector init(Mode mode, ObjectInspector[] arguments) throws HiveException {
    super.init(mode, arguments);
    if (mode == Mode.PARTIAL1 || mode == Mode.COMPLETE) {
      reader = Values.reader(call, arguments[0]);
    } else {
      states = (BinaryObjectInspector) arguments[0];
    }
    boolean last = mode == Mode.FINAL || mode == Mode.COMPLETE;
    return last && call.function().counts()
        ? PrimitiveObjectInspectorFactory.writableLongObjectInspector
        : PrimitiveObjectInspectorFactory.writableBinaryObjectInspector;
  }

  @Override
  public AggregationBuffer getNewAggregationBuffer() {
    Buffer buffer = new Buffer();
    reset(buffer);
    return buffer;
  }

  @Override
  public void reset(AggregationBuffer buffer) {
    ((Buffer) buffer).accumulator = call.newAccumulator();
  }

  @Override
  public void iterate(AggregationBuffer buffer, Object[] arguments) {
    Object value = arguments[0] == null ? null : reader.apply(arguments[0]);
    if (value != null) {
      ((Buffer) buffer).accumulator.add(value);
    }
  }

  @Override
  public Object terminatePartial(AggregationBuffer buffer) {
    return writable(((Buffer) buffer).accumulator.state());
  }

  @Override
  public void merge(AggregationBuffer buffer, Object state) {
    if (state != null) {
      ((Buffer) buffer).accumulator.addState(states.getPrimitiveJavaObject(state));
    }
  }

  @Override
  public Object terminate(AggregationBuffer buffer) {
    return writable(((Buffer) buffer).accumulator.result());
  }

  private static Object writable(Object result) {
    if (result instanceof Long) {
      return new LongWritable((Long) result);
    }
    return result == null ? null : new BytesWritable((byte[]) result);
  }
}
