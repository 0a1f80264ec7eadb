package io.hicam.spark;

import io.hicam.internal.distinct.Accumulator;
import io.hicam.internal.distinct.Call;
import io.hicam.internal.distinct.SqlFunction;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.ImperativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The aggregates. Spark keeps the buffer as an object, and serialises it only to shuffle or
 * spill it. Catalyst expects a Scala case class: the product's elements are the constructor's
 * arguments, by which it copies and compares expressions.
 */
public final class SetAggregate extends TypedImperativeAggregate<Accumulator> implements Serializable {
  private static final long serialVersionUID = 1;

  private final Call call;
  private final Expression column;
  private final int mutableOffset;
  private final int inputOffset;

  /** Is public for Catalyst's reflection. */
  public SetAggregate(Call call, Expression column, int mutableOffset, int inputOffset) {
    this.call = call;
    this.column = column;
    this.mutableOffset = mutableOffset;
    this.inputOffset = inputOffset;
  }

  @Override
  public Accumulator createAggregationBuffer() {
    return call.newAccumulator();
  }

  @Override
  public Accumulator update(Accumulator buffer, InternalRow row) {
    Object value = column.eval(row);
    if (value != null) {
      buffer.add(Values.argument(call, value));
    }
    return buffer;
  }

  @Override
  public Accumulator merge(Accumulator buffer, Accumulator other) {
    buffer.addAll(other);
    return buffer;
  }

  @Override
  public Object eval(Accumulator buffer) {
    return buffer.result();
  }

  /** No bytes stand for an aggregate of partials that has seen none, and so has no type. */
  @Override
  public byte[] serialize(Accumulator buffer) {
    byte[] state = buffer.state();
    return state == null ? new byte[0] : state;
  }

  @Override
  public Accumulator deserialize(byte[] state) {
    Accumulator buffer = createAggregationBuffer();
    if (state.length > 0) {
      buffer.addState(state);
    }
    return buffer;
  }

  @Override
  public DataType dataType() {
    return call.function().counts() ? DataTypes.LongType : DataTypes.BinaryType;
  }

  @Override
  public boolean nullable() {
    return call.function() == SqlFunction.MERGE;
  }

  /** Gives a correlated subquery with no rows its count of 0. */
  @Override
  public Option<Literal> defaultResult() {
    return nullable() ? Option.empty() : Option.apply(new Literal(eval(createAggregationBuffer()), dataType()));
  }

  @Override
  public String prettyName() {
    return call.function().toString();
  }

  @Override
  public String sql(boolean distinct) {
    return prettyName() + (distinct ? "(DISTINCT " : "(") + call.arguments(column.sql()) + ")";
  }

  @Override
  public String toAggString(boolean distinct) {
    return prettyName() + (distinct ? "(distinct " : "(") + call.arguments(column.toString()) + ")";
  }

  @Override
  public int mutableAggBufferOffset() {
    return mutableOffset;
  }

  @Override
  public int inputAggBufferOffset() {
    return inputOffset;
  }

  @Override
  public ImperativeAggregate withNewMutableAggBufferOffset(int offset) {
    return new SetAggregate(call, column, offset, inputOffset);
  }

  @Override
  public ImperativeAggregate withNewInputAggBufferOffset(int offset) {
    return new SetAggregate(call, column, mutableOffset, offset);
  }

  @Override
  public Seq<Expression> children() {
    return CollectionConverters.asScala(Collections.singletonList(column)).toList();
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new SetAggregate(call, children.head(), mutableOffset, inputOffset);
  }

  private List<Object> elements() {
    return Arrays.asList(call, column, mutableOffset, inputOffset);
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
    return other instanceof SetAggregate;
  }

  @Override
  public boolean equals(Object other) {
    return canEqual(other) && elements().equals(((SetAggregate) other).elements());
  }

  @Override
  public int hashCode() {
    return elements().hashCode();
  }
}
