package io.hicam.internal.distinct;

import static io.hicam.internal.distinct.Ids.keys;
import static io.hicam.internal.distinct.Ids.refused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertSame;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.Test;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64Bitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

public class RoaringFormatTest {
  private static void holds(List<Long> values, RoaringFormat format, byte[] bitmap) {
    IdSet integers = new IdSet(IdType.INTEGER);
    values.forEach(value -> integers.add(IdType.INTEGER.ofNumber(value)));
    assertEquals(keys(integers.toPartial()), keys(format.toPartial(bitmap, IdType.INTEGER)));
    assertEquals(values.stream().distinct().sorted(Long::compareUnsigned).toList(),
        keys(format.toPartial(bitmap, IdType.HASH64)).stream().map(key -> key.get(0)).toList());
  }

  @Test
  public void readsTheVectorsAndRefusesThemCutJoinedOrMisnamed() throws IOException {
    JsonNode files = new ObjectMapper().readTree(Ids.TESTDATA.resolve("roaring/bitmaps.json").toFile()).get("files");
    assertEquals(32, files.size());
    for (JsonNode file : files) {
      List<Long> values = new ArrayList<>();
      file.get("members").forEach(member -> values.add(Long.parseUnsignedLong(member.asText())));
      for (JsonNode range : file.get("ranges")) {
        for (long v = range.get("first").asLong(); v <= range.get("last").asLong(); v += range.get("step").asLong()) {
          values.add(v);
        }
      }
      assertEquals(file.get("cardinality").asInt(), values.size());
      RoaringFormat format = RoaringFormat.named(file.get("format").asText());
      byte[] bitmap = Files.readAllBytes(Ids.TESTDATA.resolve("roaring").resolve(file.get("file").asText()));
      holds(values, format, bitmap);

      for (int size = bitmap.length - 1; size >= 0; size -= 1 + bitmap.length / 40) {
        byte[] cut = Arrays.copyOf(bitmap, size);
        refused("truncated", () -> format.toPartial(cut, IdType.INTEGER));
      }
      refused("bytes follow", () -> format.toPartial(Arrays.copyOf(bitmap, bitmap.length + 1), IdType.INTEGER));
      for (RoaringFormat other : RoaringFormat.values()) {
        if (other != format) {
          refused("invalid " + other + " bitmap", () -> other.toPartial(bitmap, IdType.INTEGER));
        }
      }
    }
  }

  @Test
  public void readsWhatTheLibraryWritesAfterRemovalsAndWithSignedOrder() throws IOException {
    Random random = new Random(1);
    List<Long> values = new ArrayList<>();
    Roaring64Bitmap art = new Roaring64Bitmap();
    Roaring64NavigableMap signed = new Roaring64NavigableMap(true);
    for (int i = 0; i < 30_000; i++) {
      long value = random.nextLong() >> (i % 2 == 0 ? 48 : random.nextInt(48));
      art.addLong(value);
      signed.addLong(value);
      values.add(value);
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    signed.serialize(new DataOutputStream(bytes));
    holds(values, RoaringFormat.JAVA_NAVIGABLE, bytes.toByteArray());

    values.stream().filter(value -> value % 5 == 0).forEach(art::removeLong);
    values.removeIf(value -> value % 5 == 0);
    bytes.reset();
    art.serialize(new DataOutputStream(bytes));
    holds(values, RoaringFormat.JAVA_ART, bytes.toByteArray());
  }

  @Test
  public void refusesBillionsOfValuesBeforeExpandingThem() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    RoaringBitmap.bitmapOfRange(0, 1L << 32).serialize(new DataOutputStream(bytes));
    refused("more than 1073741824 values", () -> RoaringFormat.ROARING32.toPartial(bytes.toByteArray(), IdType.INTEGER));
  }

  @Test
  public void aPartialOfTheSameTypePassesThrough() {
    byte[] partial = Ids.partial(IdType.INTEGER, List.of("1"));
    assertSame(partial, RoaringFormat.JAVA_ART.toPartial(partial, IdType.INTEGER));
    refused("integer ids into a set of hash64", () -> RoaringFormat.JAVA_ART.toPartial(partial, IdType.HASH64));
    refused("as uuid ids", () -> RoaringFormat.JAVA_ART.toPartial(partial, IdType.UUID));
  }
}
