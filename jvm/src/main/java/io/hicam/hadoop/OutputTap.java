package io.hicam.hadoop;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.fs.Abortable;
import org.apache.hadoop.fs.CanSetDropBehind;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.Syncable;
import org.apache.hadoop.fs.statistics.IOStatistics;
import org.apache.hadoop.fs.statistics.IOStatisticsSource;

/** Counts the bytes that a stream takes from its writer. The inner stream decides what it supports. */
final class OutputTap extends OutputStream
    implements Syncable, Abortable, CanSetDropBehind, StreamCapabilities, IOStatisticsSource {
  private final FSDataOutputStream inner;
  private final Flow flow;

  OutputTap(FSDataOutputStream inner, Flow flow) {
    this.inner = inner;
    this.flow = flow;
  }

  @Override
  public void write(int value) throws IOException {
    long start = flow.begin();
    try {
      inner.write(value);
      flow.moved(start, 1);
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
  }

  @Override
  public void write(byte[] buffer, int offset, int length) throws IOException {
    long start = flow.begin();
    try {
      inner.write(buffer, offset, length);
      flow.moved(start, length);
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
  }

  @Override
  public void close() throws IOException {
    flow.close(inner);
  }

  @Override
  public void flush() throws IOException {
    inner.flush();
  }

  @Override
  public void hflush() throws IOException {
    inner.hflush();
  }

  @Override
  public void hsync() throws IOException {
    inner.hsync();
  }

  @Override
  public AbortableResult abort() {
    return inner.abort();
  }

  @Override
  public void setDropBehind(Boolean drop) throws IOException {
    inner.setDropBehind(drop);
  }

  @Override
  public boolean hasCapability(String capability) {
    return inner.hasCapability(capability);
  }

  @Override
  public IOStatistics getIOStatistics() {
    return inner.getIOStatistics();
  }

  @Override
  public String toString() {
    return inner.toString();
  }
}
