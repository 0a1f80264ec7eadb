package io.hicam.spark;

import io.hicam.internal.distinct.Call;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeBlock;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.JavaCode;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The functions of one value. Like {@link SetAggregate}, it has the form of a Scala case class.
 * Java cannot extend UnaryExpression, whose erased signatures it takes for other methods.
 */
public final class SetScalar extends Expression implements Serializable {
  private static final long serialVersionUID = 1;

  private final Call call;
  private final Expression column;

  /** Is public for Catalyst's reflection. */
  public SetScalar(Call call, Expression column) {
    this.call = call;
    this.column = column;
  }

  @Override
  public Object eval(InternalRow row) {
    Object value = column.eval(row);
    return value == null ? null : evalValue(value);
  }

  /** Is public for the generated code. */
  public Object evalValue(Object value) {
    Object result = call.apply(Values.argument(call, value));
    if (result instanceof byte[][]) {
      byte[][] slices = (byte[][]) result;
      return new GenericArrayData(Arrays.copyOf(slices, slices.length, Object[].class));
    }
    return result;
  }

  /** Calls back, since an expression with no code would take its whole stage out of generated code. */
  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode result) {
    String self = context.addReferenceObj("function", this, SetScalar.class.getName());
    ExprCode input = column.genCode(context);
    String code = input.code() + "\n"
        + "boolean " + result.isNull() + " = " + input.isNull() + ";\n"
        + CodeGenerator.javaType(dataType()) + " " + result.value() + " = "
        + CodeGenerator.defaultValue(dataType(), false) + ";\n"
        + "if (!" + result.isNull() + ") {\n"
        + result.value() + " = (" + CodeGenerator.boxedType(dataType()) + ") "
        + self + ".evalValue(" + input.value() + ");\n}";
    CodeBlock block = new CodeBlock(seq(Collections.singletonList(code)), seq(Collections.<JavaCode>emptyList()));
    return new ExprCode(block, result.isNull(), result.value());
  }

  private static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toList();
  }

  @Override
  public boolean nullable() {
    return column.nullable();
  }

  @Override
  public DataType dataType() {
    switch (call.function()) {
      case COUNT:
        return DataTypes.LongType;
      case SLICE:
        return DataTypes.IntegerType;
      case SPLIT:
        return DataTypes.createArrayType(DataTypes.BinaryType, false);
      default:
        return DataTypes.BinaryType;
    }
  }

  @Override
  public String prettyName() {
    return call.function().toString();
  }

  @Override
  public String sql() {
    return prettyName() + "(" + call.arguments(column.sql()) + ")";
  }

  @Override
  public String toString() {
    return prettyName() + "(" + call.arguments(column.toString()) + ")";
  }

  @Override
  public Seq<Expression> children() {
    return seq(Collections.singletonList(column));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new SetScalar(call, children.head());
  }

  private List<Object> elements() {
    return Arrays.asList(call, column);
  }

  @Override
  public int productArity() {
    return elements().size();
  }

  @Override
  public Object productElement(int index) {
    return elements().get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof SetScalar;
  }

  @Override
  public boolean equals(Object other) {
    return canEqual(other) && elements().equals(((SetScalar) other).elements());
  }

  @Override
  public int hashCode() {
    return elements().hashCode();
  }
}
