package io.hicam.hadoop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.fs.Path;
import org.junit.Test;

/** The tags, against the vectors that the Go client is held to. */
public class NamesTest {
  private static final File VECTORS = new File("../fsclient/testdata");

  @Test
  public void stagingIsCutOut() throws IOException {
    List<String> rows = Files.readAllLines(new File(VECTORS, "staging-paths.tsv").toPath());
    assertTrue(rows.size() > 10);
    Directories directories = new Directories(100, null, () -> 0);
    for (String row : rows.subList(1, rows.size())) {
      String[] fields = row.split("\t");
      assertEquals(fields[1], directories.of(new Path(fields[0]).toUri()));
    }
  }

  @Test
  public void theEnvironmentGivesTheTags() throws IOException {
    ObjectMapper json = new ObjectMapper();
    JsonNode cases = json.readTree(new File(VECTORS, "environments.json"));
    assertTrue(cases.size() > 10);
    for (JsonNode c : cases) {
      Map<String, String> tags = Environment.tags(name -> c.get("env").path(name).textValue());
      assertEquals(c.get("name").asText(), c.get("tags"), json.valueToTree(tags));
    }
  }

  @Test
  public void noCredentialOrQueryGetsIntoAPath() {
    Directories directories = new Directories(100, null, () -> 0);
    Map.of(
        "s3a://AKIA:se%2Fcret@lake/t/f", "s3a://lake/t",
        "s3a://AKIA:a%40b@my_lake/t/f", "s3a://my_lake/t",
        "ftp://token@host:21/t/f", "ftp://host:21/t",
        "https://host/t/f?X-Amz-Signature=a/b", "https://host/t",
        "oci://bucket@namespace/t/f", "oci://bucket@namespace/t",
        "oci://user:secret@namespace/t/f", "oci://namespace/t",
        "abfss://box@account.example:443/t/f", "abfss://box@account.example:443/t",
        "HDFS://nn1:8020/f", "hdfs://nn1:8020")
        .forEach((file, directory) -> assertEquals(directory, directories.of(URI.create(file))));
  }

  @Test
  public void aSignedUrlGivenAsTextLosesItsQuery() {
    Directories directories = new Directories(100, null, () -> 0);
    assertEquals("https://host/t", directories.of(new Path("https://host/t/f?X-Amz-Credential=AKIA/20261225/s3").toUri()));
    assertEquals("hdfs://nn1/why?", directories.of(new Path("hdfs://nn1/why?/f").toUri()));
  }

  @Test
  public void pathsAreBoundedAndRenewed() throws IOException {
    try (Ledger ledger = new Ledger()) {
      AtomicLong clock = new AtomicLong();
      Directories directories = new Directories(1, ledger, clock::get);
      assertEquals("gs://lake/a", directories.of(URI.create("gs://lake/a/1")));
      assertEquals("gs://lake/(other)", directories.of(URI.create("gs://lake/b/1")));
      assertEquals("gs://lake/a", directories.of(URI.create("gs://lake/a/2")));
      for (int i = 1; i < 1000; i++) {
        assertEquals("gs://b" + i + "/(other)", directories.of(URI.create("gs://b" + i + "/1")));
      }
      assertEquals("(other)", directories.of(URI.create("gs://last/1")));
      assertEquals(Map.of("", 1001L), ledger.by("hicam.client.folded"));
      clock.addAndGet(TimeUnit.MINUTES.toNanos(10));
      assertEquals("gs://lake/b", directories.of(URI.create("gs://lake/b/1")));
    }
  }
}
