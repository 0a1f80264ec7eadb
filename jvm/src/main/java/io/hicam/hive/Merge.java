package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_merge}. */
@Description(name = "hicam_merge", value = "_FUNC_(partial) - the union of the partials")
public final class Merge extends SetAggregate {
  /** Is called by Hive. */
  public Merge() {
    super(SqlFunction.MERGE);
  }
}
