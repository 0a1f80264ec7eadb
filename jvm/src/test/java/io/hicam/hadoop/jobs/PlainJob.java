package io.hicam.hadoop.jobs;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.util.ShutdownHookManager;

/** A Hadoop program without Spark, for any Hadoop from 3.3 on. It moves 1,000 bytes in each directory. */
public final class PlainJob {
  private static final byte[] CONTENT = new byte[1000];

  private PlainJob() {}

  /** Takes Hadoop's generic options, and the directories to work under. */
  public static void main(String[] args) throws Exception {
    GenericOptionsParser parser = new GenericOptionsParser(new Configuration(), args);
    Configuration conf = parser.getConfiguration();
    for (String root : parser.getRemainingArgs()) {
      FileSystem fs = new Path(root).getFileSystem(conf);
      Path open = new Path(root, "open/f");
      write(fs.create(open));
      read(fs.open(open));
      Path builders = new Path(root, "builders/f");
      write(fs.createFile(builders).recursive().build());
      read(fs.openFile(builders).withFileStatus(fs.getFileStatus(builders)).build().get());
      Path context = new Path(root, "context/f");
      FileContext files = FileContext.getFileContext(context.toUri(), conf);
      write(files.create(context).recursive().build());
      read(files.open(context));

      ShutdownHookManager.get().addShutdownHook(() -> writeLate(fs, root), FileSystem.SHUTDOWN_HOOK_PRIORITY + 1);
    }
  }

  /** As Spark does from its own hook. The pause would let an earlier or unordered hook finish first. */
  private static void writeLate(FileSystem fs, String root) {
    try {
      Thread.sleep(200);
      write(fs.create(new Path(root, "late/f")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void write(OutputStream stream) throws IOException {
    try (stream) {
      stream.write(CONTENT);
    }
  }

  private static void read(InputStream stream) throws IOException {
    try (stream) {
      if (stream.readAllBytes().length != CONTENT.length) {
        throw new IOException("a file has the wrong length");
      }
    }
  }
}
