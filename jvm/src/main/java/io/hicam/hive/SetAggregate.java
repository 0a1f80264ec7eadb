package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.parse.SemanticException;
import org.apache.hadoop.hive.ql.udf.generic.AbstractGenericUDAFResolver;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFParameterInfo;

/** Checks an aggregate's arguments, and makes its evaluator. */
abstract class SetAggregate extends AbstractGenericUDAFResolver {
  private final SqlFunction function;

  SetAggregate(SqlFunction function) {
    this.function = function;
  }

  @Override
  public GenericUDAFEvaluator getEvaluator(GenericUDAFParameterInfo info) throws SemanticException {
    return new SetEvaluator(Values.bind(function, info.getParameterObjectInspectors()));
  }
}
