package io.hicam.hadoop;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ByteBufferReadable;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.fs.statistics.IOStatisticsSource;
import org.apache.hadoop.io.ElasticByteBufferPool;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Each kind of metered file system, beside the plain one that it replaces. The fallback wraps HDFS. */
@RunWith(Parameterized.class)
public class StreamsTest {
  private static final int SIZE = 100_003;

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  @Parameterized.Parameter public Class<?> kind;

  private final byte[] content = new byte[SIZE];
  private String scheme;
  private Ledger ledger;
  private FileSystem fs;
  private FileSystem plain;
  private Path dir;
  private Path file;

  @Parameterized.Parameters(name = "{0}")
  public static List<Class<?>> kinds() {
    return List.of(MeteredLocal.class, MeteredHdfs.class, MeteredFileSystem.class);
  }

  @Before
  public void open() throws IOException {
    scheme = kind == MeteredLocal.class ? "file" : "hdfs";
    dir = new Path(scheme.equals("file") ? "file://" + folder.getRoot() : MiniHdfs.uri() + "/" + UUID.randomUUID());
    file = new Path(dir, "data");
    URI uri = dir.toUri();
    ledger = new Ledger();
    fs = FileSystem.newInstance(uri, ledger.configuration("fs." + scheme + ".impl", kind.getName(), "dfs.replication", "1"));
    Configuration conf = new Configuration();
    conf.set("fs.file.impl", LocalFileSystem.class.getName());
    conf.set("dfs.replication", "1");
    plain = FileSystem.newInstance(uri, conf);
    new Random(1).nextBytes(content);
    try (FSDataOutputStream out = plain.create(file)) {
      out.write(content);
    }
  }

  @After
  public void close() throws IOException {
    fs.close();
    plain.close();
    ledger.close();
  }

  @Test
  public void everyWayToOpenCountsOnce() throws Exception {
    List<Callable<FSDataInputStream>> ways = List.of(
        () -> fs.open(file), () -> fs.open(file, 512), () -> fs.openFile(file).build().get(),
        () -> fs.openFile(file).withFileStatus(plain.getFileStatus(file)).build().get());
    for (Callable<FSDataInputStream> way : ways) {
      ledger.clear();
      try (FSDataInputStream in = way.call()) {
        assertArrayEquals(content, in.readAllBytes());
      }
      assertEquals(Map.of("read " + tag(), (long) SIZE), ledger.by("fs.bytes", "op", "path"));
      assertEquals(1L, (long) ledger.by("fs.calls", "call", "scheme").get("open " + scheme));
    }
  }

  @Test
  public void everyWayToCreateCountsOnce() throws Exception {
    FsPermission mode = FsPermission.getFileDefault();
    EnumSet<CreateFlag> flags = EnumSet.of(CreateFlag.CREATE, CreateFlag.OVERWRITE);
    List<Callable<FSDataOutputStream>> ways = List.of(
        () -> fs.create(file), () -> fs.create(file, mode, flags, 512, (short) 1, 1 << 20, null),
        () -> fs.createNonRecursive(file, true, 512, (short) 1, 1 << 20, null),
        () -> fs.createNonRecursive(file, mode, flags, 512, (short) 1, 1 << 20, null));
    for (Callable<FSDataOutputStream> way : ways) {
      ledger.clear();
      try (FSDataOutputStream out = way.call()) {
        out.write(7);
        out.write(content, 1, 999);
        assertEquals(1000, out.getPos());
        assertEquals(1000, ledger.bytes("write")); // as they move
      }
      assertEquals(1000, plain.getFileStatus(file).getLen());
      assertEquals(Map.of("write " + tag(), 1000L), ledger.by("fs.bytes", "op", "path"));
      assertEquals(Map.of("create", 1L, "write", 2L, "close", 1L), ledger.by("fs.calls", "call"));
    }
  }

  @Test
  public void createFileIsMeteredButForHdfsWhereTheManualSaysSo() throws IOException {
    Path deep = new Path(dir, "a/b");
    try (FSDataOutputStream out = fs.createFile(deep).recursive().permission(new FsPermission("600")).build()) {
      out.write(content);
    }
    assertEquals(new FsPermission("600"), plain.getFileStatus(deep).getPermission());
    assertThrows(IOException.class, () -> fs.createFile(deep).overwrite(false).build().close());
    assertEquals(SIZE, plain.getFileStatus(deep).getLen());
    assertEquals(kind == MeteredHdfs.class ? 0 : SIZE, ledger.bytes("write"));
  }

  @Test
  public void bytesAreThoseHandedOver() throws Exception {
    byte[] buffer = new byte[1000];
    try (FSDataInputStream in = fs.open(file)) {
      assertEquals(content[0] & 0xff, in.read());
      assertEquals(500, in.skip(500));
      in.seek(5000);
      in.readFully(buffer, 0, 10);
      in.readFully(9000, buffer);
      assertArrayEquals(Arrays.copyOfRange(content, 9000, 10000), buffer);
      assertEquals(3, in.read(SIZE - 3, buffer, 0, 100));
      ByteBuffer lent = in.read(new ElasticByteBufferPool(), 200);
      long want = 1 + 10 + 1000 + 3 + lent.remaining();
      in.releaseBuffer(lent);
      assertEquals(want, ledger.bytes("read"));

      assertEquals(-1, in.read(SIZE, buffer, 0, 1));
      assertThrows(EOFException.class, () -> in.readFully(SIZE, buffer));
      assertEquals(want, ledger.bytes("read"));
      assertEquals(Map.of(), ledger.by("fs.errors"));
    }
  }

  @Test(timeout = 90_000)
  public void vectoredReadsAreCounted() throws Exception {
    List<FileRange> ranges = List.of(FileRange.createFileRange(50_000, 700), FileRange.createFileRange(10, 30));
    List<FileRange> more = List.of(FileRange.createFileRange(100, 4000));
    try (FSDataInputStream in = fs.open(file)) {
      in.readVectored(ranges, ByteBuffer::allocate);
      assertEquals(ByteBuffer.wrap(content, 50_000, 700), ranges.get(0).getData().get());
      assertEquals(ByteBuffer.wrap(content, 10, 30), ranges.get(1).getData().get());
      in.readVectored(more, ByteBuffer::allocateDirect, buffer -> {});
      assertEquals(ByteBuffer.wrap(content, 100, 4000), more.get(0).getData().get());
    }
    while (ledger.bytes("read") < 4730) {
      Thread.sleep(1); // a range is counted on the thread that completes it
    }
    assertEquals(4730, ledger.bytes("read"));
  }

  @Test
  public void streamsCanDoWhatThePlainOnesCan() throws IOException {
    try (FSDataInputStream in = fs.open(file); FSDataInputStream model = plain.open(file);
        FSDataOutputStream out = fs.create(new Path(dir, "a")); FSDataOutputStream outModel = plain.create(new Path(dir, "b"))) {
      for (String capability : List.of("in:readbytebuffer", "in:preadbytebuffer", "in:readvectored", "in:unbuffer",
          "in:readahead", "dropbehind", "hflush", "hsync", "iostatistics", "fs.capability.outputstream.abortable")) {
        assertEquals(capability, model.hasCapability(capability), in.hasCapability(capability));
        assertEquals(capability, outModel.hasCapability(capability), out.hasCapability(capability));
      }
      assertEquals(model.getWrappedStream().getClass(), in.getWrappedStream().getClass());
      assertEquals(outModel.getWrappedStream().getClass(), out.getWrappedStream().getClass());
      assertEquals(model.markSupported(), in.markSupported());
      assertEquals(model.maxReadSizeForVectorReads(), in.maxReadSizeForVectorReads());
      assertEquals(counters(model), counters(in));
      assertEquals(counters(outModel), counters(out));
      assertThrows(UnsupportedOperationException.class, out::abort);
      if (model.getWrappedStream() instanceof ByteBufferReadable) {
        int count = in.read(ByteBuffer.allocate(10)) + in.read(77, ByteBuffer.allocate(20));
        in.readFully(99, ByteBuffer.allocate(40).position(10));
        assertEquals(count + 30, ledger.bytes("read"));
      } else {
        assertThrows(UnsupportedOperationException.class, () -> in.read(ByteBuffer.allocate(10)));
      }
    }
  }

  @Test
  public void hadoopsOwnStatisticsAreNotDoubled() throws IOException {
    long byPlain = writtenBy(plain);
    assertTrue(byPlain >= SIZE);
    assertEquals(byPlain, writtenBy(fs));
  }

  @SuppressWarnings("deprecation") // the replacement holds one class's counts for each scheme
  private long writtenBy(FileSystem writer) throws IOException {
    FileSystem.getAllStatistics().forEach(FileSystem.Statistics::reset);
    try (FSDataOutputStream out = writer.create(file)) {
      out.write(content);
    }
    return FileSystem.getAllStatistics().stream().filter(s -> s.getScheme().equals(scheme))
        .mapToLong(FileSystem.Statistics::getBytesWritten).sum();
  }

  @Test
  public void callsErrorsAndLatencyAreCountedOnce() throws Exception {
    Path sub = new Path(dir, "sub");
    Path missing = new Path(dir, "missing");
    assertTrue(fs.mkdirs(sub));
    assertTrue(fs.rename(file, new Path(sub, "moved")));
    assertEquals(1, fs.listStatus(sub).length);
    assertTrue(fs.listLocatedStatus(sub).hasNext());
    assertTrue(fs.getFileStatus(sub).isDirectory());
    assertTrue(fs.delete(sub, true));
    assertFalse(fs.delete(sub, true));
    assertThrows(FileNotFoundException.class, () -> fs.open(missing));
    assertTrue(assertThrows(ExecutionException.class, () -> fs.openFile(missing).build().get()).getCause() instanceof FileNotFoundException);
    Map<String, Long> calls = Map.of("mkdir", 1L, "rename", 1L, "list", 2L, "stat", 1L, "delete", 2L, "open", 2L);
    assertEquals(calls, ledger.by("fs.calls", "call"));
    assertEquals(calls, ledger.by("fs.latency_seconds", "call"));
    assertEquals(Map.of("delete", 1L, "open", 2L), ledger.by("fs.errors", "call"));
  }

  @Test
  public void theLatencyOfReadsIsSampled() throws IOException {
    try (FSDataInputStream in = fs.open(file)) {
      for (int i = 0; i < 640; i++) {
        assertEquals(content[i], in.readByte());
      }
    }
    assertEquals(640L, (long) ledger.by("fs.calls", "call").get("read"));
    assertEquals(10L, (long) ledger.by("fs.latency_seconds", "call").get("read"));
  }

  private static Map<String, Long> counters(IOStatisticsSource stream) {
    return stream.getIOStatistics() == null ? null : new TreeMap<>(stream.getIOStatistics().counters());
  }

  private String tag() {
    return dir.toString().replace("file:/", "file:///");
  }
}
