package io.hicam.spark;

import io.hicam.internal.distinct.Call;
import io.hicam.internal.distinct.SqlFunction;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import scala.Function1;
import scala.Tuple3;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/** Adds HiCam's exact distinct functions to every session. Name it in {@code spark.sql.extensions}. */
public final class HicamExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    for (SqlFunction function : SqlFunction.values()) {
      String name = function.toString();
      ExpressionInfo help = new ExpressionInfo(
          getClass().getName(), null, name, function.usage(), "", "", "", "", "", "", "");
      Function1<Seq<Expression>, Expression> builder =
          arguments -> build(function, CollectionConverters.asJava(arguments));
      extensions.injectFunction(new Tuple3<>(new FunctionIdentifier(name), help, builder));
    }
    return BoxedUnit.UNIT;
  }

  private static Expression build(SqlFunction function, List<Expression> arguments) {
    Call call = function.bind(arguments.size(),
        arguments.stream().skip(1).map(Values::constant).collect(Collectors.toList()));
    Expression column = Values.unpadded(arguments.get(0));
    Values.check(function, column.dataType());
    switch (function) {
      case COUNT_DISTINCT:
      case PARTIAL:
      case MERGE:
      case COUNT_SLICES:
        return new SetAggregate(call, column, 0, 0);
      default:
        return new SetScalar(call, column);
    }
  }
}
