package io.hicam.hive;

import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.getPrimitiveJavaObjectInspector;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.getPrimitiveWritableConstantObjectInspector;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.javaDoubleObjectInspector;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.writableBinaryObjectInspector;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.writableStringObjectInspector;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.hicam.internal.distinct.IdType;
import io.hicam.internal.distinct.Partials;
import io.hicam.spark.Manual;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.hadoop.hive.common.type.HiveChar;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.common.type.HiveVarchar;
import org.apache.hadoop.hive.ql.exec.SerializationUtilities;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.hadoop.hive.ql.plan.AggregationDesc;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.AbstractAggregationBuffer;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.Mode;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.SimpleGenericUDAFParameterInfo;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoFactory;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.spark.sql.hive.HiveInspectors;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.junit.Test;

/** Calls the functions as Hive's compiler and operators do. */
public class FunctionsTest {
  private static ObjectInspector constant(String text) {
    return getPrimitiveWritableConstantObjectInspector(TypeInfoFactory.stringTypeInfo, new Text(text));
  }

  private static <T> T shipped(T plan, Class<T> kind) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    SerializationUtilities.serializePlan(plan, bytes);
    return SerializationUtilities.deserializePlan(new ByteArrayInputStream(bytes.toByteArray()), kind);
  }

  /** Runs one task's share of an aggregate. Like Hive, it uses one object for all rows. */
  private static Object task(SetAggregate function, Mode mode, List<?> rows, ObjectInspector... arguments) throws HiveException {
    GenericUDAFEvaluator planned = function.getEvaluator(new SimpleGenericUDAFParameterInfo(arguments, false, false, false));
    ObjectInspector[] inputs = mode == Mode.PARTIAL1 || mode == Mode.COMPLETE
        ? arguments : new ObjectInspector[] {writableBinaryObjectInspector};
    planned.init(mode, inputs);
    AggregationDesc plan = new AggregationDesc("f", planned, new ArrayList<>(), false, mode);
    GenericUDAFEvaluator evaluator = shipped(plan, AggregationDesc.class).getGenericUDAFEvaluator();
    ObjectInspector output = evaluator.init(mode, inputs);
    AbstractAggregationBuffer buffer = (AbstractAggregationBuffer) evaluator.getNewAggregationBuffer();
    assertTrue(GenericUDAFEvaluator.isEstimable(buffer));
    int empty = buffer.estimate();
    Text text = new Text();
    BytesWritable bytes = new BytesWritable();
    for (Object row : rows) {
      if (row instanceof String id) {
        text.set(id);
        row = text;
      } else if (row instanceof BytesWritable partial) {
        bytes.set(partial);
        row = bytes;
      }
      evaluator.aggregate(buffer, new Object[] {row});
    }
    assertTrue(rows.size() < 1000 || buffer.estimate() > empty + rows.size());
    Object result = evaluator.evaluate(buffer);
    evaluator.reset(buffer);
    assertEquals(empty, buffer.estimate());
    assertEquals(result instanceof LongWritable ? "bigint" : "binary", output.getTypeName());
    return result;
  }

  private static Object inStages(SetAggregate function, List<?> rows, ObjectInspector... arguments) throws HiveException {
    List<Object> mapped = new ArrayList<>();
    for (List<?> part : List.of(rows.subList(0, rows.size() / 2), List.of(), rows.subList(rows.size() / 2, rows.size()))) {
      mapped.add(task(function, Mode.PARTIAL1, part, arguments));
    }
    Object combined = task(function, Mode.PARTIAL2, mapped.subList(0, 2), arguments);
    return task(function, Mode.FINAL, Arrays.asList(combined, null, mapped.get(2)), arguments);
  }

  private static long count(Object partial) {
    return Partials.count(((BytesWritable) partial).copyBytes());
  }

  @Test
  public void everyModeGivesTheDistinctCount() throws HiveException {
    Random random = new Random(1);
    for (IdType type : IdType.values()) {
      List<String> ids = random.ints(20_000, 0, 12_000)
          .mapToObj(n -> n % 9 == 0 ? null : String.format(type == IdType.UUID ? "%032d" : "%d", n)).toList();
      long wanted = ids.stream().filter(Objects::nonNull).distinct().count();
      ObjectInspector[] arguments = {writableStringObjectInspector, constant(type.toString())};
      assertEquals(new LongWritable(wanted), task(new CountDistinct(), Mode.COMPLETE, ids, arguments));
      assertEquals(new LongWritable(wanted), inStages(new CountDistinct(), ids, arguments));
      assertEquals(0, count(task(new Partial(), Mode.FINAL, List.of(), arguments)));

      List<Object> partials = Arrays.asList(inStages(new Partial(), ids.subList(0, 15_000), arguments), null,
          task(new Partial(), Mode.COMPLETE, ids.subList(10_000, ids.size()), arguments));
      assertEquals(wanted, count(task(new Merge(), Mode.COMPLETE, partials, writableBinaryObjectInspector)));
      assertEquals(wanted, count(inStages(new Merge(), partials, writableBinaryObjectInspector)));

      byte[] all = ((BytesWritable) inStages(new Partial(), ids, arguments)).copyBytes();
      List<BytesWritable> slices = Stream.of(Partials.split(all, 7)).map(BytesWritable::new).toList();
      assertEquals(new LongWritable(wanted), task(new CountSlices(), Mode.COMPLETE, slices, writableBinaryObjectInspector));
      assertEquals(new LongWritable(wanted), inStages(new CountSlices(), slices, writableBinaryObjectInspector));
      assertThrows(IllegalArgumentException.class, () -> inStages(new CountSlices(), partials, writableBinaryObjectInspector));
    }
    assertEquals(new LongWritable(0), inStages(new CountSlices(), List.of(), writableBinaryObjectInspector));
    assertNull(inStages(new Merge(), List.of(), writableBinaryObjectInspector));
  }

  @Test
  public void anIdIsItsTextInEveryColumnType() throws HiveException {
    ObjectInspector slices = getPrimitiveWritableConstantObjectInspector(TypeInfoFactory.intTypeInfo, new IntWritable(65536));
    for (Map.Entry<String, Object> column : Map.<String, Object>of("string", "1200", "smallint", (short) 1200,
        "bigint", 1200L, "char(9)", new HiveChar("1200", 9), "varchar(9)", new HiveVarchar("1200", 9),
        "decimal(9,0)", HiveDecimal.create("1.2E3")).entrySet()) {
      GenericUDF slice = shipped(new Slice(), Slice.class);
      slice.initialize(new ObjectInspector[] {
          getPrimitiveJavaObjectInspector(TypeInfoFactory.getPrimitiveTypeInfo(column.getKey())), constant("hash64"), slices});
      assertEquals(column.getKey(), IdType.HASH64.ofNumber(1200).slice(65536),
          slice.evaluate(new GenericUDF.DeferredObject[] {new GenericUDF.DeferredJavaObject(column.getValue())}));
    }
  }

  @Test
  public void aDecimalWithAFractionIsNoId() {
    ObjectInspector decimals = getPrimitiveJavaObjectInspector(TypeInfoFactory.getDecimalTypeInfo(9, 2));
    assertEquals("id 1.5 has a fraction; expected a whole number", assertThrows(IllegalArgumentException.class,
        () -> task(new CountDistinct(), Mode.COMPLETE, List.of(HiveDecimal.create("1.5")), decimals)).getMessage());
  }

  /** Spark declares every decimal as decimal(38,18), which has room for 20 digits before the point. */
  @Test
  public void sparksDecimalsKeepAllTheirDigits() throws HiveException {
    HiveInspectors spark = new HiveInspectors() {};
    DataType wide = DataTypes.createDecimalType(38, 0);
    ObjectInspector inspector = spark.toInspector(wide);
    List<Object> ids = Stream.of("7", "1" + "0".repeat(20), "9".repeat(38))
        .map(id -> spark.wrap(Decimal.apply(id), inspector, wide)).toList();
    assertEquals(new LongWritable(3), task(new CountDistinct(), Mode.COMPLETE, ids, inspector));

    DataType fine = DataTypes.createDecimalType(38, 20);
    List<Object> nearlyWhole = List.of(spark.wrap(Decimal.apply("1.00000000000000000001"), spark.toInspector(fine), fine));
    assertThrows(IllegalArgumentException.class, () -> task(new CountDistinct(), Mode.COMPLETE, nearlyWhole, spark.toInspector(fine)));
  }

  @Test
  public void wrongArgumentsAreRefusedByTheCompiler() {
    assertEquals("hicam_count(partial): its first argument is string, and must be binary", assertThrows(
        UDFArgumentException.class, () -> new Count().initialize(new ObjectInspector[] {writableStringObjectInspector})).getMessage());
    assertThrows(UDFArgumentException.class, () -> task(new Partial(), Mode.COMPLETE, List.of(), javaDoubleObjectInspector));
    assertThrows(UDFArgumentException.class, () -> task(new CountDistinct(), Mode.COMPLETE, List.of()));
  }

  @Test
  public void hiveParsesTheManual() throws Exception {
    for (String sql : new Manual(Path.of("..", "docs", "clients", "sql-functions.md")).all("")) {
      if (!sql.contains("\nSET ")) { // a command of Hive's shell, which never reaches the parser
        assertTrue(sql, new ParseDriver().parse(sql).toStringTree().contains("tok_"));
      }
    }
  }
}
