package io.hicam.hadoop;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.EnumSet;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.AbstractFileSystem;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FilterFs;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Options.ChecksumOpt;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/**
 * The value for {@code fs.AbstractFileSystem.<scheme>.impl}, which {@code FileContext} uses in place of
 * {@code fs.<scheme>.impl}. It wraps the class named by {@code hicam.fs.AbstractFileSystem.<scheme>.impl},
 * or else Hadoop's default for the scheme.
 */
public class MeteredFileContext extends FilterFs implements Metered {
  private final Meter meter;

  /** Called by Hadoop. */
  public MeteredFileContext(URI uri, Configuration conf) throws IOException, URISyntaxException {
    this(createFileSystem(uri, Unwrapped.configuration(conf, "fs.AbstractFileSystem." + uri.getScheme() + ".impl")), conf);
  }

  private MeteredFileContext(AbstractFileSystem wrapped, Configuration conf) throws URISyntaxException {
    super(wrapped);
    meter = Meter.of(wrapped.getUri(), conf, wrapped::makeQualified);
  }

  @Override
  public FSDataInputStream open(Path file) throws IOException {
    return meter.input(file, () -> super.open(file));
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
  public FSDataOutputStream createInternal(Path file, EnumSet<CreateFlag> flags, FsPermission permission,
      int bufferSize, short replication, long blockSize, Progressable progress, ChecksumOpt checksum,
      boolean createParent) throws IOException {
    return meter.output(flags.contains(CreateFlag.APPEND) ? Call.APPEND : Call.CREATE, file,
        () -> super.createInternal(file, flags, permission, bufferSize, replication, blockSize, progress, checksum, createParent));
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
    return meter.call(Call.LIST, () -> getMyFs().listStatusIterator(path));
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
  public void renameInternal(Path from, Path to) throws IOException {
    meter.call(Call.RENAME, () -> {
      super.renameInternal(from, to);
      return null;
    });
  }

  @Override
  public void renameInternal(Path from, Path to, boolean overwrite) throws IOException {
    meter.call(Call.RENAME, () -> {
      super.renameInternal(from, to, overwrite);
      return null;
    });
  }

  @Override
  public void mkdir(Path path, FsPermission permission, boolean createParent) throws IOException {
    meter.call(Call.MKDIR, () -> {
      super.mkdir(path, permission, createParent);
      return null;
    });
  }
}
