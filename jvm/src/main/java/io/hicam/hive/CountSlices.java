package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_count_slices}. */
@Description(name = "hicam_count_slices",
    value = "_FUNC_(partial) - the number of ids in slices that must not overlap")
public final class CountSlices extends SetAggregate {
  /** Is called by Hive. */
  public CountSlices() {
    super(SqlFunction.COUNT_SLICES);
  }
}
