package io.hicam.internal.distinct;

import static io.hicam.internal.distinct.Ids.keys;
import static io.hicam.internal.distinct.Ids.partial;
import static io.hicam.internal.distinct.Ids.refused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.Test;

public class IdSetTest {
  private static Key key(IdType type, long id) {
    return type == IdType.UUID ? Key.ofUuid(id >> 3, id) : type.ofNumber(id);
  }

  @Test
  public void agreesWithAHashSetThroughAddsAndMerges() {
    for (int seed = 0; seed < 18; seed++) {
      Random random = new Random(seed);
      IdType type = IdType.values()[seed % 3];
      IdSet set = new IdSet(type);
      Set<List<Long>> model = new HashSet<>();
      for (int step = 0; step < 8; step++) {
        int way = random.nextInt(3);
        IdSet into = way == 0 ? set : new IdSet(type);
        long range = 1L << 4 + random.nextInt(random.nextBoolean() ? 16 : 58);
        for (int n = random.nextInt(1 << random.nextInt(18)); n > 0; n--) {
          Key key = key(type, random.nextLong(range) - seed);
          into.add(key);
          model.add(List.of(key.head, key.tail));
        }
        if (way == 1) {
          set.addAll(into);
        } else if (way == 2) {
          set.addPartial(into.toPartial());
        }
        if (random.nextBoolean()) {
          assertEquals("seed " + seed, model.size(), set.count());
        }
      }
      List<List<Long>> keys = keys(set.toPartial());
      assertEquals("seed " + seed, model.size(), Partials.count(set.toPartial()));
      assertTrue("seed " + seed, keys.size() == model.size() && model.containsAll(keys));
    }
  }

  @Test
  public void uuidsThatShareAHeadStayApart() {
    PartialWriter writer = new PartialWriter(IdType.UUID, 0);
    IdSet set = new IdSet(null);
    for (long tail = 0; tail < 5000; tail++) {
      writer.add(7, tail << 51);
    }
    set.addPartial(writer.finish());
    for (long tail = 5200; tail > 4800; tail--) {
      writer = new PartialWriter(IdType.UUID, 0);
      writer.add(7, tail << 51);
      set.addPartial(writer.finish());
    }
    assertEquals(5201, Partials.count(set.toPartial()));
  }

  @Test
  public void slicesHoldJustTheKeysThatNameThem() {
    for (IdType type : IdType.values()) {
      for (int slices : new int[] {1, 7, 64}) {
        IdSet whole = new IdSet(type);
        List<IdSet> wanted = new ArrayList<>();
        while (wanted.size() < slices) {
          wanted.add(new IdSet(type));
        }
        for (long id = 0; id < 5000; id++) {
          Key key = key(type, id * id);
          whole.add(key);
          wanted.get(key.slice(slices)).add(key);
        }
        byte[][] parts = Partials.split(whole.toPartial(), slices);
        for (int i = 0; i < slices; i++) {
          assertTrue(wanted.get(i).count() > 0);
          assertEquals(keys(wanted.get(i).toPartial()), keys(parts[i]));
        }
      }
    }
  }

  @Test
  public void isCompactHoweverOftenIdsRepeat() {
    for (IdType type : IdType.values()) {
      int ids = 300_000;
      double bytesEach = type == IdType.HASH64 ? 6.2 : type == IdType.UUID ? 14.3 : 0.01;
      IdSet set = new IdSet(type);
      for (int i = 0; i < 4 * ids; i++) {
        set.add(key(type, i % ids));
        assertTrue(set.memoryBytes() < 2.2 * bytesEach * ids + (600 << 10));
      }
      assertTrue(type + ": " + set.toPartial().length, set.toPartial().length < bytesEach * ids);
    }
  }

  @Test
  public void takesItsTypeFromTheFirstPartial() {
    IdSet set = new IdSet(null);
    set.addAll(new IdSet(null));
    assertNull(set.toPartial());
    set.addPartial(partial(IdType.UUID, List.of()));
    refused("cannot merge integer ids into a set of uuid ids", () -> set.addPartial(partial(IdType.INTEGER, List.of("1"))));
  }

  @Test
  public void aSetPastTheLimitIsToldToSlice() {
    try {
      System.setProperty(PartialWriter.LIMIT_PROPERTY, "1000000");
      IdSet set = new IdSet(IdType.HASH64);
      refused("add hicam_slice(id, 'hash64', 256) to the GROUP BY", () -> {
        for (long id = 0; id < 400_000; id++) {
          set.add(IdType.HASH64.ofNumber(id));
        }
      });
      for (String limit : List.of("1GiB", "0", "2000000000")) {
        System.setProperty(PartialWriter.LIMIT_PROPERTY, limit);
        refused("hicam.partial.max.bytes is \"" + limit, new IdSet(IdType.UUID)::toPartial);
      }
    } finally {
      System.clearProperty(PartialWriter.LIMIT_PROPERTY);
    }
  }
}
