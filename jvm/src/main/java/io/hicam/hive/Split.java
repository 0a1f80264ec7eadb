package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_split}. */
@Description(name = "hicam_split", value = "_FUNC_(partial, slices) - an array of the partial's slices")
public final class Split extends SetScalar {
  /** Is called by Hive. */
  public Split() {
    super(SqlFunction.SPLIT);
  }
}
