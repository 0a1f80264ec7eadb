package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_from_roaring}. */
@Description(name = "hicam_from_roaring", value = "_FUNC_(bitmap, format, type) - the Roaring bitmap, as a partial")
public final class FromRoaring extends SetScalar {
  /** Is called by Hive. */
  public FromRoaring() {
    super(SqlFunction.FROM_ROARING);
  }
}
