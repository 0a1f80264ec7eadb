package io.hicam.internal.distinct;

import static io.hicam.internal.distinct.Ids.keys;
import static io.hicam.internal.distinct.Ids.partial;
import static io.hicam.internal.distinct.Ids.refused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.Test;

public class SliceCountTest {
  private static byte[] randomSet(Random random, IdType type, int ids, int bound) {
    return partial(type, random.ints(ids, 0, bound).mapToObj(n -> String.format("%032d", n)).toList());
  }

  /** Deals the slices to three tasks in any order, and then unites the tasks. */
  private static Object count(Random random, List<byte[]> slices) {
    List<byte[]> shuffled = new ArrayList<>(slices);
    Collections.shuffle(shuffled, random);
    List<SliceCount> tasks = List.of(new SliceCount(), new SliceCount(), new SliceCount());
    shuffled.forEach(slice -> tasks.get(random.nextInt(tasks.size())).add(slice));
    SliceCount last = new SliceCount();
    tasks.forEach(last::addAll);
    return last.result();
  }

  @Test
  public void slicesOfOneCutAddUp() {
    Random random = new Random(1);
    for (IdType type : IdType.values()) {
      for (int slices : new int[] {1, 3, 64, 5000}) {
        byte[] set = randomSet(random, type, 3000, slices == 3 ? 2000 : Integer.MAX_VALUE);
        assertEquals(Partials.count(set), count(random, Arrays.asList(Partials.split(set, slices))));
      }
    }
  }

  @Test
  public void aMixOfCutsIsExactOrRefused() {
    Random random = new Random(2);
    int refusals = 0;
    int rounds = 600;
    for (int round = 0; round < rounds; round++) {
      IdType type = IdType.values()[round % 3];
      List<byte[]> mix = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        byte[][] cut = Partials.split(randomSet(random, type, 1 + random.nextInt(20), 20), 1 + random.nextInt(6));
        mix.add(cut[random.nextInt(cut.length)]);
      }
      try {
        assertEquals(mix.stream().flatMap(slice -> keys(slice).stream()).distinct().count(), count(random, mix));
      } catch (IllegalArgumentException e) {
        assertTrue(e.getMessage(), e.getMessage().contains("two slices overlap"));
        refusals++;
      }
    }
    assertTrue(refusals + " refusals", refusals > 0 && refusals < rounds);
  }

  /** Go's Set.Split may cut inside a chunk. */
  @Test
  public void neighboursInOneChunkAddUpUnlessTheyShareAnEnd() {
    Random random = new Random(3);
    byte[] low = partial(IdType.INTEGER, List.of("1", "2", "3"));
    assertEquals(5L, count(random, List.of(low, partial(IdType.INTEGER, List.of("4", "5")))));
    refused("two slices overlap", () -> count(random, List.of(low, partial(IdType.INTEGER, List.of("3", "4")))));
    refused("one id type", () -> count(random, List.of(low, partial(IdType.HASH64, List.of()))));
    refused("truncated", () -> count(random, List.of(Arrays.copyOf(low, low.length - 1))));
  }

  @Test
  public void theStateDoesNotGrowWithTheIds() {
    SliceCount count = new SliceCount();
    for (byte[] slice : Partials.split(randomSet(new Random(4), IdType.UUID, 20_000, Integer.MAX_VALUE), 4)) {
      count.add(slice);
    }
    assertEquals(9 + 4 * 32, count.state().length);
  }
}
