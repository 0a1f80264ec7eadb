package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_count_distinct}. */
@Description(name = "hicam_count_distinct", value = "_FUNC_(id[, type]) - the exact number of distinct ids")
public final class CountDistinct extends SetAggregate {
  /** Is called by Hive. */
  public CountDistinct() {
    super(SqlFunction.COUNT_DISTINCT);
  }
}
