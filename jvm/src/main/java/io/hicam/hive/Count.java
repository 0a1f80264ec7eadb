package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_count}. */
@Description(name = "hicam_count", value = "_FUNC_(partial) - the number of ids in the partial")
public final class Count extends SetScalar {
  /** Is called by Hive. */
  public Count() {
    super(SqlFunction.COUNT);
  }
}
