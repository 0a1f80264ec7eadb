package io.hicam.reporter;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.Test;

/** Go's tests read the same files. */
public class VectorsTest {
  private static final String REPORTER = "../reporter/testdata/vectors.json";

  private static JsonNode cases(String file, String list) throws IOException {
    JsonNode cases = new ObjectMapper().readTree(new File(file)).get(list);
    assertFalse(cases.isEmpty());
    return cases;
  }

  @Test
  public void homes() throws IOException {
    for (JsonNode c : cases("../discovery/testdata/homes.json", "cases")) {
      List<String> ids = new ArrayList<>();
      c.get("ids").forEach(id -> ids.add(id.asText()));
      assertEquals(c.toString(), c.get("home").asText(), Homes.choose(ids, c.get("key").asText()));
    }
  }

  @Test
  public void offsets() throws IOException {
    for (JsonNode c : cases(REPORTER, "offsets")) {
      assertEquals(c.toString(), c.get("offset").asLong(), Grid.offset(c.get("app").asText(), c.get("interval").asLong()));
    }
  }

  @Test
  public void timerBuckets() throws IOException {
    for (JsonNode c : cases(REPORTER, "timers")) {
      Key bucket = Timer.bucket(Key.of(Key.Kind.HISTOGRAM, "t", null), c.get("nanos").asLong());
      assertEquals(c.toString(), c.get("gt").asDouble(Double.NEGATIVE_INFINITY), bucket.gt, 0);
      assertEquals(c.toString(), c.get("le").asDouble(), bucket.le, 0);
    }
  }

  @Test
  public void repairs() throws IOException {
    for (JsonNode c : cases(REPORTER, "repairs")) {
      String text = decode(HexFormat.of().parseHex(c.get("hex").asText())).repeat(c.get("times").asInt());
      assertEquals(c.toString(), c.get("want").asText(), new Repair(new Ledger(new Log())).text(text, c.get("limit").asInt()));
    }
  }

  /** The library's decoder would replace the lone surrogates. */
  private static String decode(byte[] utf8) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < utf8.length; ) {
      int ones = Integer.numberOfLeadingZeros(~utf8[i] << 24);
      int c = utf8[i++] & 0x7F >> ones;
      for (; ones > 1; ones--) {
        c = c << 6 | utf8[i++] & 0x3F;
      }
      text.appendCodePoint(c);
    }
    return text.toString();
  }
}
