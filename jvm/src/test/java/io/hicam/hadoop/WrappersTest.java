package io.hicam.hadoop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ContentSummary;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.fs.local.LocalFs;
import org.apache.hadoop.util.Progressable;
import org.junit.Test;

/** What wrapping a file system must not change or cost. */
public class WrappersTest {
  /** Has its own versions of methods that a filter does not pass on. */
  public static class Particular extends MeterTest.Bucket {
    boolean newBlock;

    @Override
    public FSDataOutputStream append(Path file, int bufferSize, Progressable progress, boolean newBlock) {
      this.newBlock = newBlock;
      return new FSDataOutputStream(new ByteArrayOutputStream(), null);
    }

    @Override
    public ContentSummary getContentSummary(Path path) {
      return new ContentSummary.Builder().length(7).build();
    }

    @Override
    public QuotaUsage getQuotaUsage(Path path) {
      return new QuotaUsage.Builder().quota(9).build();
    }
  }

  @Test
  public void theFallbackUsesTheConnectorsOwnMethods() throws IOException {
    Path file = new Path("/missing");
    try (Ledger ledger = new Ledger();
        FileSystem fs = FileSystem.newInstance(URI.create("oci://lake@tenant/"), ledger.configuration(
            "fs.oci.impl", MeteredFileSystem.class.getName(), "hicam.fs.oci.impl", Particular.class.getName()))) {
      try (FSDataOutputStream out = fs.append(file, true)) {
        out.writeLong(1);
      }
      assertTrue(((Particular) fs.getChildFileSystems()[0]).newBlock);
      assertEquals(8, ledger.bytes("write"));
      assertEquals(7, fs.getContentSummary(file).getLength());
      assertEquals(9, fs.getQuotaUsage(file).getQuota());
    }
  }

  @Test
  public void hadoopsDefaultsAreNotReadAgainForEachFileContext() {
    String key = "fs.AbstractFileSystem.file.impl";
    Configuration conf = new Configuration(false);
    conf.set(key, MeteredFileContext.class.getName());
    List<String> asked = new ArrayList<>();
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(new ClassLoader(usual) {
      @Override
      public URL getResource(String name) {
        asked.add(name);
        return super.getResource(name);
      }
    });
    try {
      assertEquals(LocalFs.class.getName(), Unwrapped.configuration(conf, key).get(key));
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
    assertFalse(asked.contains("core-default.xml"));
  }
}
