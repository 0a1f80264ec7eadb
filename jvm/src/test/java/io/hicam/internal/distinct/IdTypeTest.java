package io.hicam.internal.distinct;

import static io.hicam.internal.distinct.Ids.key;
import static io.hicam.internal.distinct.Ids.partial;
import static io.hicam.internal.distinct.Ids.refused;
import static org.junit.Assert.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigInteger;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.Test;

public class IdTypeTest {
  private static final String UUID = "123e4567-e89b-12d3-a456-426614174000";

  @Test
  public void hashesAreSparks() throws IOException {
    int checked = 0;
    for (JsonNode vector : new ObjectMapper().readTree(Ids.TESTDATA.resolve("xxhash64-spark.json").toFile()).get("values")) {
      if (vector.get("type").asText().equals("string") && !vector.get("value").asText("").isEmpty()) {
        Key key = key(IdType.HASH64, vector.get("value").asText());
        assertEquals(vector.get("signed").asLong(), key.head);
        assertEquals(vector.get("chunk").asInt(), key.slice(65536));
        checked++;
      }
    }
    assertEquals(11, checked);
  }

  @Test
  public void spellingsOfOneId() {
    assertEquals(1, Partials.count(partial(IdType.UUID, List.of(UUID, UUID.toUpperCase(), UUID.replace("-", "")))));
    assertEquals(1, Partials.count(partial(IdType.INTEGER, List.of("7", "+7", "0000000000000000000000007"))));
    assertEquals(key(IdType.UUID, UUID).head, IdType.UUID.ofBinary(HexFormat.of().parseHex(UUID.replace("-", ""))).head);
    assertEquals(key(IdType.HASH64, "-12").head, IdType.HASH64.ofNumber(-12).head);
  }

  @Test
  public void integersAreTakenJustWithinTheirRange() {
    Random random = new Random(1);
    for (int i = 0; i < 20_000; i++) {
      BigInteger size = i % 2 == 0 ? new BigInteger(1 + random.nextInt(70), random)
          : BigInteger.ONE.shiftLeft(63 + random.nextInt(3)).add(BigInteger.valueOf(random.nextInt(25) - 12));
      BigInteger id = random.nextBoolean() ? size : size.negate();
      if (id.bitLength() <= (id.signum() < 0 ? 63 : 64)) {
        assertEquals(IdType.INTEGER.ofNumber(id.longValue()).head, key(IdType.INTEGER, id.toString()).head);
      } else {
        refused(id + "\" is not an integer", () -> key(IdType.INTEGER, id.toString()));
      }
    }
  }

  @Test
  public void badIdsAreNamed() {
    for (String id : List.of("-", "+", "--1", " 1", "1.0", "1e3", "0x10", "1_000", "\u0661")) {
      refused("id \"" + id + "\" is not an integer", () -> key(IdType.INTEGER, id));
    }
    for (String id : List.of("123", "1-2-3-4-5", "{" + UUID + "}", UUID.replace('e', 'g'), UUID.replace('-', '_'),
        UUID.substring(0, 32), UUID.substring(0, 35) + "g", "\u00e9" + "0".repeat(30))) {
      refused("id \"" + id + "\" is not a uuid", () -> key(IdType.UUID, id));
    }
    refused("id \"\\u001b[2J\"", () -> key(IdType.INTEGER, "\u001b[2J"));
    refused("id \"" + "9".repeat(48) + "\"... is", () -> key(IdType.INTEGER, "9".repeat(1 << 20)));
    for (IdType type : IdType.values()) {
      refused("nullif", () -> key(type, ""));
    }
  }
}
