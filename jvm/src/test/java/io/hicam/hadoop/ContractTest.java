package io.hicam.hadoop;

import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.URI;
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
import org.apache.hadoop.fs.contract.localfs.LocalFSContract;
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

  private static FileSystem metered(URI uri, Configuration conf) throws IOException {
    Configuration ours = ledger.configuration();
    for (String key : new String[] {"hicam.urls", "fs.hdfs.impl", "fs.file.impl"}) {
      conf.set(key, ours.get(key));
    }
    return FileSystem.newInstance(uri, conf);
  }

  private static final class Local extends LocalFSContract {
    Local(Configuration conf) {
      super(conf);
    }

    @Override
    protected FileSystem getLocalFS() throws IOException {
      return metered(URI.create("file:///"), getConf());
    }

    @Override
    protected String getTestDataDir() {
      return FOLDER.getRoot().getPath();
    }
  }

  private static final class Hdfs extends AbstractFSContract {
    private FileSystem fs;

    Hdfs(Configuration conf) {
      super(conf);
      for (String feature : new String[] {
        "is-case-sensitive", "rejects-seek-past-eof", "supports-append", "supports-seek", "supports-positioned-readable",
        "supports-strict-exceptions", "supports-unbuffer", "supports-hflush", "supports-hsync", "supports-block-locality"
      }) {
        conf.setBoolean("fs.contract." + feature, true);
      }
      conf.setInt("fs.contract.test.random-seek-count", 100);
    }

    @Override
    public void init() throws IOException {
      fs = metered(MiniHdfs.uri(), getConf());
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
      return "hdfs";
    }

    @Override
    public Path getTestPath() {
      return new Path("/contract");
    }
  }

  public static class HdfsOpen extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class LocalOpen extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Local(conf);
    }
  }

  public static class HdfsCreate extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class LocalCreate extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Local(conf);
    }
  }

  public static class HdfsSeek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class LocalSeek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Local(conf);
    }
  }

  public static class HdfsAppend extends AbstractContractAppendTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class HdfsUnbuffer extends AbstractContractUnbufferTest {
    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class HdfsVectoredRead extends AbstractContractVectoredReadTest {
    public HdfsVectoredRead(String buffers) {
      super(buffers);
    }

    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Hdfs(conf);
    }
  }

  public static class LocalVectoredRead extends AbstractContractVectoredReadTest {
    public LocalVectoredRead(String buffers) {
      super(buffers);
    }

    @Override
    protected AbstractFSContract createContract(Configuration conf) {
      return new Local(conf);
    }
  }
}
