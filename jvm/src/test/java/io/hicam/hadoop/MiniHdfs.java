package io.hicam.hadoop;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;

/** A NameNode and a DataNode on the loopback interface, with a key store for encryption zones. */
final class MiniHdfs {
  private static MiniDFSCluster shared;

  private MiniHdfs() {}

  /** Returns the cluster of all tests in this JVM. */
  static synchronized MiniDFSCluster shared() {
    if (shared == null) {
      try {
        File dir = Files.createTempDirectory("hicam-hdfs-").toFile();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> FileUtil.fullyDelete(dir)));
        shared = start(dir);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return shared;
  }

  static URI uri() {
    return shared().getURI();
  }

  private static MiniDFSCluster start(File dir) throws IOException {
    EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
    Configuration conf = new Configuration();
    conf.setInt("dfs.namenode.fs-limits.min-block-size", 0);
    conf.set("hadoop.security.key.provider.path", "jceks://file" + new File(dir, "keys.jks").toURI().getRawPath());
    return new MiniDFSCluster.Builder(conf, new File(dir, "dfs")).numDataNodes(1).build();
  }
}
