package io.hicam.hive;

import io.hicam.internal.distinct.SqlFunction;
import org.apache.hadoop.hive.ql.exec.Description;

/** The function {@code hicam_slice}. */
@Description(name = "hicam_slice", value = "_FUNC_(id, type, slices) - the id's slice, from 0")
public final class Slice extends SetScalar {
  /** Is called by Hive. */
  public Slice() {
    super(SqlFunction.SLICE);
  }
}
