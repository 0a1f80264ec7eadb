package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_partial}. */
@Description(name = "hicam_partial", value = "_FUNC_(id[, type]) - the distinct ids, as a partial")
public final class Partial extends SetAggregate {
  /** Is called by Hive. */
  public Partial() {
    super(SqlFunction.PARTIAL);
  }
}
