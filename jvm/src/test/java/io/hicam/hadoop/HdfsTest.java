package io.hicam.hadoop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.CryptoInputStream;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

/** What only HDFS has. */
public class HdfsTest {
  private final Path dir = new Path(MiniHdfs.uri() + "/" + UUID.randomUUID());
  private final Path file = new Path(dir, "data");
  private Ledger ledger;
  private Configuration conf;
  private DistributedFileSystem fs;

  @Before
  public void open() throws IOException {
    ledger = new Ledger();
    conf = ledger.configuration("dfs.replication", "1", "fs.AbstractFileSystem.hdfs.impl", MeteredFileContext.class.getName());
    String keys = "hadoop.security.key.provider.path";
    conf.set(keys, MiniHdfs.shared().getConfiguration(0).get(keys));
    fs = (DistributedFileSystem) FileSystem.newInstance(dir.toUri(), conf);
  }

  @After
  public void close() throws IOException {
    fs.close();
    ledger.close();
  }

  @Test
  public void streamsKeepTheirTypes() throws IOException {
    writeAndReadAsHdfs();
  }

  @Test
  public void streamsOfAnEncryptionZoneKeepTheirTypes() throws Exception {
    KeyProvider keys = MiniHdfs.shared().getNameNode().getNamesystem().getProvider();
    keys.createKey("key", new KeyProvider.Options(conf));
    keys.flush();
    fs.getClient().setKeyProvider(keys);
    fs.mkdirs(dir);
    fs.createEncryptionZone(dir, "key");
    writeAndReadAsHdfs();
    try (FSDataInputStream in = fs.open(file)) {
      assertTrue(in.getWrappedStream() instanceof CryptoInputStream);
    }
  }

  private void writeAndReadAsHdfs() throws IOException {
    try (HdfsDataOutputStream out = (HdfsDataOutputStream) fs.create(file)) {
      out.writeLong(42);
      out.hsync(EnumSet.of(HdfsDataOutputStream.SyncFlag.UPDATE_LENGTH));
      assertEquals(8, fs.getFileStatus(file).getLen());
      assertEquals(1, out.getCurrentBlockReplication());
    }
    try (HdfsDataInputStream in = (HdfsDataInputStream) fs.open(file)) {
      assertEquals(42, in.readLong());
      assertEquals(8, in.getVisibleLength());
      assertEquals(1, in.getAllBlocks().size());
      assertEquals(8, in.getReadStatistics().getTotalBytesRead());
    }
    assertEquals(Map.of("read", 8L, "write", 8L), ledger.by("fs.bytes", "op"));
  }

  @Test
  public void anAppendCountsOnlyWhatItAdds() throws IOException {
    try (FSDataOutputStream out = fs.create(file)) {
      out.writeLong(1);
    }
    ledger.clear();
    try (FSDataOutputStream out = fs.append(file)) {
      out.writeInt(2);
      assertEquals(12, out.getPos());
    }
    try (FSDataOutputStream out = fs.appendFile(file).build()) {
      out.writeShort(3);
    }
    assertEquals(6, ledger.bytes("write"));
    assertEquals(2L, (long) ledger.by("fs.calls", "call").get("append"));
  }

  @Test
  public void aRelativePathIsQualifiedAndAHandleIsBilledToItsStore() throws IOException {
    fs.setWorkingDirectory(dir);
    try (FSDataOutputStream out = fs.create(new Path("data"))) {
      out.writeLong(1);
    }
    try (FSDataInputStream in = fs.open(fs.getPathHandle(fs.getFileStatus(file)))) {
      assertEquals(1, in.readLong());
    }
    assertEquals(Map.of("write " + dir, 8L, "read " + MiniHdfs.uri() + "/(other)", 8L), ledger.by("fs.bytes", "op", "path"));
  }

  @Test
  public void aFailedWriteIsAnErrorAndNoBytes() throws IOException {
    FSDataOutputStream out = fs.create(file);
    out.close();
    out.close();
    assertThrows(IOException.class, () -> out.write(new byte[10]));
    assertEquals(Map.of("write", 1L), ledger.by("fs.errors", "call"));
    assertEquals(Map.of("create", 1L, "write", 1L, "close", 1L), ledger.by("fs.calls", "call"));
    assertEquals(0, ledger.bytes("write"));
  }

  @Test
  public void fileContextIsMetered() throws Exception {
    FileContext context = FileContext.getFileContext(MiniHdfs.uri(), conf);
    Path draft = new Path(dir, "draft");
    try (HdfsDataOutputStream out = (HdfsDataOutputStream) context.create(draft, EnumSet.of(CreateFlag.CREATE), Options.CreateOpts.createParent())) {
      out.writeLong(42);
    }
    context.rename(draft, file, Options.Rename.OVERWRITE);
    try (FSDataInputStream in = context.open(file); FSDataInputStream later = context.openFile(file).build().get()) {
      assertEquals(84, in.readLong() + later.readLong());
    }
    assertEquals(file, context.listStatus(dir).next().getPath());
    assertEquals(Map.of("read " + dir, 16L, "write " + dir, 8L), ledger.by("fs.bytes", "op", "path"));
    Map<String, Long> calls = ledger.by("fs.calls", "call");
    calls.keySet().retainAll(Set.of("create", "open", "rename", "list"));
    assertEquals(Map.of("create", 1L, "open", 2L, "rename", 1L, "list", 1L), calls);
  }
}
