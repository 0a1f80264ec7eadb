package io.hicam.internal.distinct;

import static io.hicam.internal.distinct.Ids.keys;
import static io.hicam.internal.distinct.Ids.partial;
import static io.hicam.internal.distinct.Ids.refused;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.Test;

public class PartialReaderTest {
  private static byte[] golden(String name) throws IOException {
    return Files.readAllBytes(Ids.TESTDATA.resolve(name + ".partial"));
  }

  private static byte[] users(int from, int to) {
    return partial(IdType.HASH64, IntStream.range(from, to).mapToObj(i -> "user-" + i).toList());
  }

  /** Gives a partial of one frame the checksum that a faulty writer would. */
  private static byte[] sealed(byte[] partial) {
    ByteBuffer bytes = ByteBuffer.wrap(partial).order(ByteOrder.LITTLE_ENDIAN);
    return bytes.putInt(partial.length - 4, Frames.checksum(bytes, 0, partial.length - 4)).array();
  }

  @Test
  public void agreesWithWhatGoWrote() throws IOException {
    assertArrayEquals(golden("empty"), users(0, 0));
    assertArrayEquals(golden("integer-small"), partial(IdType.INTEGER, List.of("3", "10", "12", "30")));
    assertEquals(keys(golden("hash64-frames")), keys(users(0, 5200)));
    assertEquals(1554, Partials.count(golden("integer")));
  }

  @Test
  public void everyTruncationAndFlipIsAnError() throws IOException {
    for (String name : List.of("empty", "hash64", "hash64-frames", "uuid", "integer")) {
      byte[] partial = golden(name);
      refused("bytes follow", () -> Partials.count(Arrays.copyOf(partial, partial.length + 1)));
      for (int at = 0; at < partial.length; at++) {
        if ((at + 32) % Frames.FRAME_BYTES < 200 || at % 251 == 0 || at > partial.length - 16) {
          byte[] cut = Arrays.copyOf(partial, at);
          refused("truncated", () -> Partials.count(cut));
          byte[] flipped = partial.clone();
          flipped[at] ^= (byte) (1 << at % 8);
          refused("invalid partial", () -> new IdSet(null).addPartial(flipped));
          refused("invalid partial", () -> Partials.split(flipped, 3));
        }
      }
    }
  }

  @Test
  public void faultsAreNamed() throws IOException {
    byte[] spliced = users(0, 5200);
    System.arraycopy(users(5200, 10_400), 0, spliced, 0, Frames.start(1));
    refused("frame 1 at byte 16391: it does not continue", () -> Partials.count(spliced));
    byte[] newer = golden("empty");
    newer[4] = 2;
    refused("format version 2", () -> Partials.count(sealed(newer)));
    refused("hicam_from_roaring", () -> Partials.count(Files.readAllBytes(Ids.TESTDATA.resolve("roaring/r32_run.bin"))));

    String most = "ffffffffffffffffff01";
    for (String[] fault : new String[][] {
        {"do not ascend", "050100" + "000100"},
        {"do not ascend", most + "020140"},
        {"do not ascend", "feffffffffffffffff01" + "020240"},
        {"do not ascend", "050d014000" + most},
        {"do not ascend", "000b013f" + "0000000000000000" + "04"},
        {"unknown coding 65", "00020141"},
        {"does not match its count", "0003020001"},
        {"does not match its count", "000401400100"},
        {"count is out of range", "000480800440"},
        {"length is out of range", "000500"}}) {
      byte[] partial = HexFormat.of().parseHex(
          String.format("deadbeef01030101%02x00%s00000000", fault[1].length() / 2, fault[1]));
      refused(fault[0], () -> Partials.count(sealed(partial)));
      refused(fault[0], () -> keys(sealed(partial)));
    }
  }

  @Test
  public void aFaultyWritersBlocksAreRefusedOrReadAsASet() throws IOException {
    Random random = new Random(1);
    int refused = 0;
    for (String name : List.of("hash64", "uuid", "integer")) {
      byte[] golden = golden(name);
      for (int i = 0; i < 2000; i++) {
        byte[] partial = golden.clone();
        partial[10 + random.nextInt(partial.length - 14)] = (byte) random.nextInt();
        long count;
        try {
          count = Partials.count(sealed(partial));
        } catch (IllegalArgumentException e) {
          refused++;
          continue;
        }
        assertEquals(count, Partials.count(Partials.split(partial, 1)[0]));
      }
    }
    assertTrue(refused > 1000);
  }
}
