package io.hicam.hadoop;

import java.io.InputStream;
import org.apache.hadoop.fs.FSDataInputStream;

/** The stream that a job reads. */
final class MeteredInput extends FSDataInputStream implements Metered {
  private final FSDataInputStream inner;

  private MeteredInput(FSDataInputStream inner, Flow flow) {
    super(new InputTap(inner, flow));
    this.inner = inner;
  }

  static FSDataInputStream around(FSDataInputStream inner, Flow flow) {
    // By name, since a job on an object store need not have the HDFS client.
    boolean hdfs = inner.getClass().getName().equals("org.apache.hadoop.hdfs.client.HdfsDataInputStream");
    return hdfs ? MeteredHdfsInput.around(inner, flow) : new MeteredInput(inner, flow);
  }

  /** Parquet and others test this stream's interfaces to choose how to read, so it must be the real one. */
  @Override
  public InputStream getWrappedStream() {
    return inner.getWrappedStream();
  }
}
