package io.hicam.hadoop;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.EnumSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Options.ChecksumOpt;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathHandle;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;
import org.apache.hadoop.util.Progressable;

/**
 * The value for {@code fs.hdfs.impl}. Streams from {@code createFile()} are not metered: HDFS's
 * builder is final and calls private methods.
 */
public class MeteredHdfs extends DistributedFileSystem implements Metered {
  private Meter meter = Meter.OFF;

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    super.initialize(uri, conf);
    meter = Meter.of(getUri(), conf, this::makeQualified);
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
  public HdfsDataOutputStream create(Path file, FsPermission permission, boolean overwrite, int bufferSize,
      short replication, long blockSize, Progressable progress, InetSocketAddress[] favored) throws IOException {
    return (HdfsDataOutputStream) meter.output(Call.CREATE, file,
        () -> super.create(file, permission, overwrite, bufferSize, replication, blockSize, progress, favored));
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

  @Override
  public FSDataOutputStream append(Path file, EnumSet<CreateFlag> flags, int bufferSize,
      Progressable progress) throws IOException {
    return meter.output(Call.APPEND, file, () -> super.append(file, flags, bufferSize, progress));
  }

  @Override
  public FSDataOutputStream append(Path file, EnumSet<CreateFlag> flags, int bufferSize, Progressable progress,
      InetSocketAddress[] favored) throws IOException {
    return meter.output(Call.APPEND, file, () -> super.append(file, flags, bufferSize, progress, favored));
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
  public boolean delete(Path path, boolean recursive) throws IOException {
    return meter.call(Call.DELETE, () -> super.delete(path, recursive));
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    return meter.call(Call.RENAME, () -> super.rename(from, to));
  }

  @Override
  public void rename(Path from, Path to, Rename... options) throws IOException {
    meter.call(Call.RENAME, () -> {
      super.rename(from, to, options);
      return null;
    });
  }

  @Override
  public boolean mkdirs(Path path, FsPermission permission) throws IOException {
    return meter.call(Call.MKDIR, () -> super.mkdirs(path, permission));
  }

  @Override
  public boolean mkdir(Path path, FsPermission permission) throws IOException {
    return meter.call(Call.MKDIR, () -> super.mkdir(path, permission));
  }
}
