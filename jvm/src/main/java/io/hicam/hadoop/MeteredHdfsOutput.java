package io.hicam.hadoop;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.apache.hadoop.crypto.CryptoOutputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;

/** Keeps the type that writers of logs cast to, for {@code hsync(UPDATE_LENGTH)}. */
final class MeteredHdfsOutput extends HdfsDataOutputStream implements Metered {
  private FSDataOutputStream inner;

  private MeteredHdfsOutput(DFSOutputStream plain) throws IOException {
    super(plain, null);
  }

  private MeteredHdfsOutput(CryptoOutputStream encrypted) throws IOException {
    super(encrypted, null);
  }

  static FSDataOutputStream around(FSDataOutputStream inner, Flow flow) {
    try {
      OutputStream real = inner.getWrappedStream();
      MeteredHdfsOutput stream = real instanceof CryptoOutputStream
          ? new MeteredHdfsOutput((CryptoOutputStream) real)
          : new MeteredHdfsOutput((DFSOutputStream) real);
      stream.inner = inner;
      stream.out = new OutputTap(inner, flow); // the constructors take only HDFS's own types
      return stream;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public long getPos() {
    return inner.getPos();
  }
}
