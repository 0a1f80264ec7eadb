package io.hicam.hadoop;

import java.io.OutputStream;
import org.apache.hadoop.fs.FSDataOutputStream;

/** The stream that a job writes. */
final class MeteredOutput extends FSDataOutputStream implements Metered {
  private final FSDataOutputStream inner;

  private MeteredOutput(FSDataOutputStream inner, Flow flow) {
    super(new OutputTap(inner, flow), null); // the inner stream already feeds Hadoop's statistics
    this.inner = inner;
  }

  static FSDataOutputStream around(FSDataOutputStream inner, Flow flow) {
    // By name, since a job on an object store need not have the HDFS client.
    boolean hdfs = inner.getClass().getName().equals("org.apache.hadoop.hdfs.client.HdfsDataOutputStream");
    return hdfs ? MeteredHdfsOutput.around(inner, flow) : new MeteredOutput(inner, flow);
  }

  @Override
  public long getPos() {
    return inner.getPos();
  }

  @Override
  public OutputStream getWrappedStream() {
    return inner.getWrappedStream();
  }
}
