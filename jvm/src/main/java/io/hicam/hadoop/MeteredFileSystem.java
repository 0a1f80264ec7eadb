package io.hicam.hadoop;

import java.io.IOException;
import java.net.URI;
import java.util.EnumSet;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ContentSummary;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Options.ChecksumOpt;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathHandle;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * The value for {@code fs.<scheme>.impl} where a scheme has no subclass, such as {@code oci}. It wraps
 * the class named by {@code hicam.fs.<scheme>.impl}, or else Hadoop's default for the scheme. Code that
 * casts a file system to that class fails.
 */
public class MeteredFileSystem extends FilterFileSystem implements Metered {
  private Meter meter = Meter.OFF;

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    fs = ReflectionUtils.newInstance(wrappedClass(uri.getScheme(), conf), conf);
    fs.initialize(uri, conf);
    super.initialize(uri, conf);
    meter = Meter.of(uri, conf, this::makeQualified);
  }

  static Class<? extends FileSystem> wrappedClass(String scheme, Configuration conf) throws IOException {
    String key = "fs." + scheme + ".impl";
    try {
      return FileSystem.getFileSystemClass(scheme, Unwrapped.configuration(conf, key));
    } catch (IOException | RuntimeException e) {
      throw new IOException("set hicam." + key + " to the class that really serves " + scheme + "://: " + e.getMessage(), e);
    }
  }

  @Override
  public String getScheme() {
    return getUri().getScheme();
  }

  /** A filter's own builder is the wrapped file system's, which would pass us by. */
  @Override
  public FutureDataInputStreamBuilder openFile(Path file) {
    return createDataInputStreamBuilder(this, file);
  }

  @Override
  public FutureDataInputStreamBuilder openFile(PathHandle handle) {
    return createDataInputStreamBuilder(this, handle);
  }

  @Override
  public FSDataInputStream open(Path file, int bufferSize) throws IOException {
    return meter.input(file, () -> super.open(file, bufferSize));
  }

  @Override
  public FSDataInputStream open(PathHandle handle, int bufferSize) throws IOException {
    return meter.input(Meter.UNKNOWN_FILE, () -> super.open(handle, bufferSize));
  }

  @Override
  public CompletableFuture<FSDataInputStream> openFileWithOptions(Path file,
      OpenFileParameters parameters) throws IOException {
    return meter.inputLater(file, () -> super.openFileWithOptions(file, parameters));
  }

  @Override
  protected CompletableFuture<FSDataInputStream> openFileWithOptions(PathHandle handle,
      OpenFileParameters parameters) throws IOException {
    return meter.inputLater(Meter.UNKNOWN_FILE, () -> super.openFileWithOptions(handle, parameters));
  }

  @Override
  public FSDataOutputStream create(Path file, FsPermission permission, boolean overwrite, int bufferSize,
      short replication, long blockSize, Progressable progress) throws IOException {
    return meter.output(Call.CREATE, file,
        () -> super.create(file, permission, overwrite, bufferSize, replication, blockSize, progress));
  }

  @Override
  public FSDataOutputStream create(Path file, FsPermission permission, EnumSet<CreateFlag> flags, int bufferSize,
      short replication, long blockSize, Progressable progress, ChecksumOpt checksum) throws IOException {
    return meter.output(Call.CREATE, file,
        () -> super.create(file, permission, flags, bufferSize, replication, blockSize, progress, checksum));
  }

  @Override
  public FSDataOutputStream createNonRecursive(Path file, FsPermission permission, EnumSet<CreateFlag> flags,
      int bufferSize, short replication, long blockSize, Progressable progress) throws IOException {
    return meter.output(Call.CREATE, file,
        () -> super.createNonRecursive(file, permission, flags, bufferSize, replication, blockSize, progress));
  }

  @Override
  public FSDataOutputStream append(Path file, int bufferSize, Progressable progress) throws IOException {
    return meter.output(Call.APPEND, file, () -> super.append(file, bufferSize, progress));
  }

  /** A filter does not pass on this or the next two, and Hadoop's generic versions behave otherwise. */
  @Override
  public FSDataOutputStream append(Path file, int bufferSize, Progressable progress, boolean newBlock) throws IOException {
    return meter.output(Call.APPEND, file, () -> fs.append(file, bufferSize, progress, newBlock));
  }

  @Override
  public ContentSummary getContentSummary(Path path) throws IOException {
    return fs.getContentSummary(path);
  }

  @Override
  public QuotaUsage getQuotaUsage(Path path) throws IOException {
    return fs.getQuotaUsage(path);
  }

  @Override
  public FSDataOutputStreamBuilder<?, ?> createFile(Path file) {
    FSDataOutputStreamBuilder<?, ?> real = super.createFile(file);
    return new MeteredBuilder(this, file, real, meter, Call.CREATE).create().overwrite(true);
  }

  @Override
  public FSDataOutputStreamBuilder<?, ?> appendFile(Path file) {
    FSDataOutputStreamBuilder<?, ?> real = super.appendFile(file);
    return new MeteredBuilder(this, file, real, meter, Call.APPEND).append();
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    return meter.call(Call.STAT, () -> super.getFileStatus(path));
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    return meter.call(Call.LIST, () -> super.listStatus(path));
  }

  @Override
  public RemoteIterator<FileStatus> listStatusIterator(Path path) throws IOException {
    return meter.call(Call.LIST, () -> super.listStatusIterator(path));
  }

  @Override
  public RemoteIterator<LocatedFileStatus> listLocatedStatus(Path path) throws IOException {
    return meter.call(Call.LIST, () -> super.listLocatedStatus(path));
  }

  @Override
  public RemoteIterator<LocatedFileStatus> listFiles(Path path, boolean recursive) throws IOException {
    return meter.call(Call.LIST, () -> fs.listFiles(path, recursive));
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return meter.call(Call.DELETE, () -> super.delete(path, recursive));
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    return meter.call(Call.RENAME, () -> super.rename(from, to));
  }

  @Override
  public boolean mkdirs(Path path, FsPermission permission) throws IOException {
    return meter.call(Call.MKDIR, () -> super.mkdirs(path, permission));
  }

  @Override
  public boolean mkdirs(Path path) throws IOException {
    return meter.call(Call.MKDIR, () -> super.mkdirs(path));
  }
}
