package io.hicam.hadoop;

import com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem;
import java.io.IOException;
import java.net.URI;
import java.util.EnumSet;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** The value for {@code fs.gs.impl}. */
public class MeteredGcs extends GoogleHadoopFileSystem implements Metered {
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
  public CompletableFuture<FSDataInputStream> openFileWithOptions(Path file,
      OpenFileParameters parameters) throws IOException {
    return meter.inputLater(file, () -> super.openFileWithOptions(file, parameters));
  }

  @Override
  public FSDataOutputStream create(Path file, FsPermission permission, boolean overwrite, int bufferSize,
      short replication, long blockSize, Progressable progress) throws IOException {
    return meter.output(Call.CREATE, file,
        () -> super.create(file, permission, overwrite, bufferSize, replication, blockSize, progress));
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
    return meter.call(Call.LIST, () -> super.listFiles(path, recursive));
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
}
