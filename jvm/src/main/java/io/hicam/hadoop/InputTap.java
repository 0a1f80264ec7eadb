package io.hicam.hadoop;

import java.io.FileDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.ByteBufferPositionedReadable;
import org.apache.hadoop.fs.ByteBufferReadable;
import org.apache.hadoop.fs.CanSetDropBehind;
import org.apache.hadoop.fs.CanSetReadahead;
import org.apache.hadoop.fs.CanUnbuffer;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.HasEnhancedByteBufferAccess;
import org.apache.hadoop.fs.HasFileDescriptor;
import org.apache.hadoop.fs.PositionedReadable;
import org.apache.hadoop.fs.ReadOption;
import org.apache.hadoop.fs.Seekable;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.statistics.IOStatistics;
import org.apache.hadoop.fs.statistics.IOStatisticsSource;
import org.apache.hadoop.io.ByteBufferPool;

/**
 * Counts the bytes that a stream hands to its reader. It has every optional interface and leaves it
 * to the inner stream to refuse one; {@link MeteredInput} keeps it from being taken as a promise.
 */
final class InputTap extends InputStream
    implements Seekable, PositionedReadable, ByteBufferReadable, ByteBufferPositionedReadable,
        HasEnhancedByteBufferAccess, HasFileDescriptor, CanSetDropBehind, CanSetReadahead, CanUnbuffer,
        StreamCapabilities, IOStatisticsSource {
  private final FSDataInputStream inner;
  private final Flow flow;

  InputTap(FSDataInputStream inner, Flow flow) {
    this.inner = inner;
    this.flow = flow;
  }

  @Override
  public int read() throws IOException {
    long start = flow.begin();
    try {
      int value = inner.read();
      flow.moved(start, value < 0 ? 0 : 1);
      return value;
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    return counted(() -> inner.read(buffer, offset, length));
  }

  @Override
  public int read(ByteBuffer buffer) throws IOException {
    return counted(() -> inner.read(buffer));
  }

  @Override
  public int read(long position, byte[] buffer, int offset, int length) throws IOException {
    return counted(() -> inner.read(position, buffer, offset, length));
  }

  @Override
  public int read(long position, ByteBuffer buffer) throws IOException {
    return counted(() -> inner.read(position, buffer));
  }

  @Override
  public void readFully(long position, byte[] buffer, int offset, int length) throws IOException {
    counted(() -> {
      inner.readFully(position, buffer, offset, length);
      return length;
    });
  }

  @Override
  public void readFully(long position, byte[] buffer) throws IOException {
    readFully(position, buffer, 0, buffer.length);
  }

  @Override
  public void readFully(long position, ByteBuffer buffer) throws IOException {
    counted(() -> {
      int room = buffer.remaining();
      inner.readFully(position, buffer);
      return room - buffer.remaining();
    });
  }

  @Override
  public ByteBuffer read(ByteBufferPool pool, int maxLength, EnumSet<ReadOption> options) throws IOException {
    ByteBuffer[] lent = new ByteBuffer[1];
    counted(() -> {
      lent[0] = inner.read(pool, maxLength, options);
      return lent[0] == null ? -1 : lent[0].remaining();
    });
    return lent[0];
  }

  @Override
  public void readVectored(List<? extends FileRange> ranges, IntFunction<ByteBuffer> allocate) throws IOException {
    counted(ranges, () -> inner.readVectored(ranges, allocate));
  }

  @Override
  public void readVectored(List<? extends FileRange> ranges, IntFunction<ByteBuffer> allocate,
      Consumer<ByteBuffer> release) throws IOException {
    counted(ranges, () -> inner.readVectored(ranges, allocate, release));
  }

  private interface Read {
    int run() throws IOException;
  }

  private interface Request {
    void run() throws IOException;
  }

  private int counted(Read read) throws IOException {
    long start = flow.begin();
    try {
      return flow.moved(start, read.run());
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
  }

  /** Counts each range as it arrives. Its future stays in place, since stores look it up to complete it. */
  private void counted(List<? extends FileRange> ranges, Request request) throws IOException {
    long start = flow.begin();
    try {
      request.run();
    } catch (IOException | RuntimeException e) {
      flow.failed(e);
      throw e;
    }
    for (FileRange range : ranges) {
      int length = range.getLength();
      CompletableFuture<ByteBuffer> data = range.getData();
      if (data != null) {
        data.whenComplete((buffer, failure) -> {
          if (failure == null) {
            flow.moved(start, length);
          } else {
            flow.failed(failure);
          }
        });
      }
    }
  }

  @Override
  public void close() throws IOException {
    flow.close(inner);
  }

  @Override
  public long skip(long count) throws IOException {
    return inner.skip(count);
  }

  @Override
  public int available() throws IOException {
    return inner.available();
  }

  @Override
  public boolean markSupported() {
    return inner.markSupported();
  }

  @Override
  public void mark(int limit) {
    inner.mark(limit);
  }

  @Override
  public void reset() throws IOException {
    inner.reset();
  }

  @Override
  public void seek(long position) throws IOException {
    inner.seek(position);
  }

  @Override
  public long getPos() throws IOException {
    return inner.getPos();
  }

  @Override
  public boolean seekToNewSource(long position) throws IOException {
    return inner.seekToNewSource(position);
  }

  @Override
  public int minSeekForVectorReads() {
    return inner.minSeekForVectorReads();
  }

  @Override
  public int maxReadSizeForVectorReads() {
    return inner.maxReadSizeForVectorReads();
  }

  @Override
  public void releaseBuffer(ByteBuffer buffer) {
    inner.releaseBuffer(buffer);
  }

  @Override
  public FileDescriptor getFileDescriptor() throws IOException {
    return inner.getFileDescriptor();
  }

  @Override
  public void setDropBehind(Boolean drop) throws IOException {
    inner.setDropBehind(drop);
  }

  @Override
  public void setReadahead(Long bytes) throws IOException {
    inner.setReadahead(bytes);
  }

  @Override
  public void unbuffer() {
    inner.unbuffer();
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
