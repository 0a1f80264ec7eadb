package io.hicam.hadoop;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.hadoop.crypto.CryptoInputStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.hdfs.DFSInputStream;
import org.apache.hadoop.hdfs.ReadStatistics;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;
import org.apache.hadoop.hdfs.protocol.ExtendedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;

/** Keeps the type that HBase, Hive and others cast HDFS's streams to. */
final class MeteredHdfsInput extends HdfsDataInputStream implements Metered {
  private HdfsDataInputStream inner;

  private MeteredHdfsInput(DFSInputStream plain) throws IOException {
    super(plain);
  }

  private MeteredHdfsInput(CryptoInputStream encrypted) throws IOException {
    super(encrypted);
  }

  static FSDataInputStream around(FSDataInputStream inner, Flow flow) {
    try {
      InputStream real = inner.getWrappedStream();
      MeteredHdfsInput stream = real instanceof CryptoInputStream
          ? new MeteredHdfsInput((CryptoInputStream) real)
          : new MeteredHdfsInput((DFSInputStream) real);
      stream.inner = (HdfsDataInputStream) inner;
      stream.in = new InputTap(inner, flow); // the constructors take only HDFS's own types
      return stream;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public InputStream getWrappedStream() {
    return inner.getWrappedStream();
  }

  @Override
  public DatanodeInfo getCurrentDatanode() {
    return inner.getCurrentDatanode();
  }

  @Override
  public ExtendedBlock getCurrentBlock() {
    return inner.getCurrentBlock();
  }

  @Override
  public List<LocatedBlock> getAllBlocks() throws IOException {
    return inner.getAllBlocks();
  }

  @Override
  public long getVisibleLength() {
    return inner.getVisibleLength();
  }

  @Override
  public ReadStatistics getReadStatistics() {
    return inner.getReadStatistics();
  }

  @Override
  public void clearReadStatistics() {
    inner.clearReadStatistics();
  }
}
