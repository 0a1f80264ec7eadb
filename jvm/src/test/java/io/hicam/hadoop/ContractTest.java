package io.hicam.hadoop;

import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.contract.AbstractContractAppendTest;
import org.apache.hadoop.fs.contract.AbstractContractCreateTest;
import org.apache.hadoop.fs.contract.AbstractContractOpenTest;
import org.apache.hadoop.fs.contract.AbstractContractSeekTest;
import org.apache.hadoop.fs.contract.AbstractContractUnbufferTest;
import org.apache.hadoop.fs.contract.AbstractContractVectoredReadTest;
import org.apache.hadoop.fs.contract.AbstractFSContract;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Suite;

/** Hadoop's own contract tests, on metered file systems. */
@RunWith(Suite.class)
@Suite.SuiteClasses({
  ContractTest.HdfsOpen.class, ContractTest.LocalOpen.class,
  ContractTest.HdfsCreate.class, ContractTest.LocalCreate.class,
  ContractTest.HdfsSeek.class, ContractTest.LocalSeek.class,
  ContractTest.HdfsAppend.class, ContractTest.HdfsUnbuffer.class,
  ContractTest.HdfsVectoredRead.class, ContractTest.LocalVectoredRead.class
})
public class ContractTest {
  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();

  private static Ledger ledger;

  @BeforeClass
  public static void openLedger() throws IOException {
    ledger = new Ledger();
  }

  @AfterClass
  public static void theContractsWereMetered() throws IOException {
    ledger.close();
    for (String series : new String[] {"hdfs read", "hdfs write", "file read", "file write"}) {
      assertTrue(series, ledger.by("fs.calls", "scheme", "call").containsKey(series));
    }
  }

  private static Contract hdfs(Configuration conf) {
    return new Contract(conf, new Path(MiniHdfs.uri() + "/contract"), "supports-append", "supports-strict-exceptions",
        "supports-unbuffer", "supports-hflush", "supports-hsync", "supports-block-locality");
  }

  private static Contract local(Configuration conf) {
    return new Contract(conf, new Path(FOLDER.getRoot().toURI()), "supports-seek-on-closed-file", "vector-io-early-eof-check");
  }

  /** What a file system promises. Hadoop publishes its tests, but not its files of these features. */
  private static final class Contract extends AbstractFSContract {
    private final Path root;
    private FileSystem fs;

    Contract(Configuration conf, Path root, String... features) {
      super(conf);
      this.root = root;
      Stream.concat(Stream.of(features), Stream.of("is-case-sensitive", "supports-seek", "rejects-seek-past-eof"))
          .forEach(feature -> conf.setBoolean("fs.contract." + feature, true));
      conf.setInt("fs.contract.test.random-seek-count", 100);
      conf.setInt("dfs.replication", 1);
      Configuration metered = ledger.configuration();
      Stream.of("hicam.urls", "fs.hdfs.impl", "fs.file.impl").forEach(key -> conf.set(key, metered.get(key)));
    }

    @Override
    public void init() throws IOException {
      fs = FileSystem.newInstance(root.toUri(), getConf());
    }

    @Override
    public void teardown() throws IOException {
      fs.close();
    }

    @Override
    public FileSystem getTestFileSystem() {
      return fs;
    }

    @Override
    public String getScheme() {
      return root.toUri().getScheme();
    }

    @Override
    public Path getTestPath() {
      return new Path(root, "test");
    }
  }

  public static class HdfsOpen extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class LocalOpen extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return local(conf);
    }
  }

  public static class HdfsCreate extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class LocalCreate extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return local(conf);
    }
  }

  public static class HdfsSeek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class LocalSeek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return local(conf);
    }
  }

  public static class HdfsAppend extends AbstractContractAppendTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class HdfsUnbuffer extends AbstractContractUnbufferTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class HdfsVectoredRead extends AbstractContractVectoredReadTest {
    public HdfsVectoredRead(String buffers) {
      super(buffers);
    }

    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return hdfs(conf);
    }
  }

  public static class LocalVectoredRead extends AbstractContractVectoredReadTest {
    public LocalVectoredRead(String buffers) {
      super(buffers);
    }

    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return local(conf);
    }
  }
}
