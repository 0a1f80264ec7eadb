package io.hicam.hadoop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.ipc.CallerContext;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Who is billed, what switches metering off, and the fallback. */
public class MeterTest {
  private static final URI LOCAL = URI.create("file:///");
  private static final String PRESTO = "20261225_170628_00012_k3x9q";
  private static final String HIVE = "hive_20261225170628_5b1c7a52-0d0e-4c57-8a3e-2f6a1f0c9d11";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private Ledger ledger;

  @Before
  public void open() throws IOException {
    ledger = new Ledger();
  }

  @After
  public void close() throws IOException {
    ledger.close();
  }

  @Test
  public void aSharedWorkerBillsEachStreamToItsOpener() throws Exception {
    try (FileSystem fs = FileSystem.newInstance(LOCAL, ledger.configuration())) {
      FSDataOutputStream[] streams = {
        createAs(fs, "ada", PRESTO + ".1.0.3-7-112", null),
        createAs(fs, "bob", "HiveServer2-Background-Pool: Thread-9", "hive_queryId_" + HIVE + "_User:bob"),
        createAs(fs, "eve", PRESTO, "team:ads,hicam.app:nightly report,retry:1"),
      };
      for (int i = 0; i < streams.length; i++) {
        streams[i].write(new byte[i + 1]);
        streams[i].close();
      }
    }
    assertEquals(Map.of("ada " + PRESTO, 1L, "bob " + HIVE, 2L, "eve nightly report", 3L), ledger.by("fs.bytes", "user", "app"));
    assertEquals(Map.of("ada", 3L, "bob", 3L, "eve", 3L), ledger.by("fs.calls", "user"));
  }

  @Test
  public void aTasksContextIsNoApp() throws Exception {
    try (FileSystem fs = FileSystem.newInstance(LOCAL, ledger.configuration());
        FSDataOutputStream out = createAs(fs, "ada", "Executor task launch worker", "SPARK_TASK_JId_0_SId_0_0_TId_7_0")) {
      out.write(1);
    }
    assertEquals(Map.of(String.valueOf(SparkApp.id()), 1L), ledger.by("fs.bytes", "app"));
  }

  @Test
  public void settingsNameTheAppAndUser() throws Exception {
    for (Configuration conf : new Configuration[] {
      ledger.configuration("hicam.app", " billing ", "hicam.user", "etl"), ledger.configuration("hicam.app.pattern", "job=(\\w+)")
    }) {
      try (FileSystem fs = FileSystem.newInstance(LOCAL, conf); FSDataOutputStream out = createAs(fs, "ada", PRESTO, "job=j7")) {
        out.write(1);
      }
    }
    assertEquals(Map.of("etl billing", 1L, "ada j7", 1L), ledger.by("fs.bytes", "user", "app"));
  }

  @Test
  public void aFileSystemWithNoAppDoesNotGetThatOfAnother() {
    Function<Configuration, List<String>> reporter = conf -> Delivery.key(Meter.settings(conf));
    List<String> billing = reporter.apply(ledger.configuration("hicam.app", "billing"));
    assertNotEquals(billing, reporter.apply(ledger.configuration()));
    assertEquals(billing, reporter.apply(ledger.configuration("hicam.app", "ads")));
  }

  @Test
  public void reportersAreBounded() throws IOException {
    Configuration known = ledger.configuration();
    for (int i = 0; i < Delivery.MAX_RUNNING; i++) {
      ledger.configuration("hicam.container", "c" + i);
    }
    Configuration oneMore = new Configuration(known);
    oneMore.set("hicam.container", "one more");
    assertFalse(roundTrip(LOCAL, oneMore));
    assertTrue(roundTrip(LOCAL, known));
  }

  private FSDataOutputStream createAs(FileSystem fs, String user, String thread, String context) throws Exception {
    FutureTask<FSDataOutputStream> task = new FutureTask<>(() -> {
      CallerContext.setCurrent(context == null ? null : new CallerContext.Builder(context).build());
      PrivilegedExceptionAction<FSDataOutputStream> create = () -> fs.create(new Path(folder.getRoot().getPath(), user));
      return UserGroupInformation.createRemoteUser(user).doAs(create);
    });
    new Thread(task, thread).start();
    return task.get();
  }

  @Test
  public void theSwitchAndBadSettingsLeavePlainStreams() throws IOException {
    String[][] settings = {
      {"hicam.enabled", "false"}, {"hicam.enabled", " OFF\n"}, {"hicam.urls", " "}, {"hicam.urls", "not a url"},
      {"hicam.interval", "soon"}, {"hicam.max.paths", "-1"}, {"hicam.app.pattern", "("},
    };
    for (String[] setting : settings) {
      Configuration conf = ledger.configuration();
      conf.set(setting[0], setting[1]);
      assertFalse(setting[0], roundTrip(LOCAL, conf));
      Check check = Check.run(conf);
      assertFalse(check.active());
      assertTrue(check.toString(), check.toString().lines().anyMatch(line -> line.startsWith("FAIL") && line.contains(setting[0])));
    }
    assertEquals(Map.of(), ledger.by("fs.calls"));
  }

  @Test
  public void aFailureOfOursCostsOnlyTheCount() throws IOException {
    try (Ledger broken = new Ledger() {
      @Override
      public LongConsumer counter(String name, Map<String, String> tags) {
        throw new NoSuchMethodError("on purpose");
      }
    }) {
      assertFalse(roundTrip(LOCAL, broken.configuration()));
    }
  }

  @Test
  public void checksumFilesAddNothing() throws IOException {
    assertTrue(roundTrip(LOCAL, ledger.configuration()));
    assertTrue(new File(folder.getRoot(), ".data.crc").length() > 0);
    assertEquals(Map.of("read", 8L, "write", 8L), ledger.by("fs.bytes", "op"));
  }

  /** Stands in for a connector that we know nothing of. */
  public static class Bucket extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("oci://lake@tenant");
    }
  }

  @Test
  public void theFallbackWrapsTheClassThatItIsGiven() throws IOException {
    URI oci = URI.create("oci://lake@tenant/");
    Configuration conf = ledger.configuration("fs.oci.impl", MeteredFileSystem.class.getName());
    for (String wrong : new String[] {"", "com.example.Missing", MeteredFileSystem.class.getName()}) {
      conf.set("hicam.fs.oci.impl", wrong);
      assertTrue(assertThrows(IOException.class, () -> roundTrip(oci, conf)).getMessage().startsWith("set hicam.fs.oci.impl"));
    }
    conf.set("hicam.fs.oci.impl", Bucket.class.getName());
    assertTrue(roundTrip(oci, conf));
    String dir = "oci://lake@tenant" + folder.getRoot();
    assertEquals(Map.of("read " + dir, 8L, "write " + dir, 8L), ledger.by("fs.bytes", "op", "path"));
  }

  @Test
  public void aMeteredStreamIsNotMeteredAgain() throws IOException {
    assertTrue(roundTrip(LOCAL, ledger.configuration(
        "fs.file.impl", MeteredFileSystem.class.getName(), "hicam.fs.file.impl", MeteredLocal.class.getName())));
    assertEquals(Map.of("read", 8L, "write", 8L), ledger.by("fs.bytes", "op"));
  }

  /** Writes and reads 8 bytes, and returns whether a stream was metered. */
  private boolean roundTrip(URI uri, Configuration conf) throws IOException {
    Path file = new Path(folder.getRoot().getPath(), "data");
    try (FileSystem fs = FileSystem.newInstance(uri, conf)) {
      try (FSDataOutputStream out = fs.create(file)) {
        out.writeLong(42);
      }
      try (FSDataInputStream in = fs.open(file)) {
        assertEquals(42, in.readLong());
        return in instanceof Metered;
      }
    }
  }
}
