package io.hicam.internal.distinct;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import org.junit.Test;

/** Every later jar must read the partials that each released version wrote. */
public class FixturesTest {
  @Test
  public void releasedPartialsHaveTheirIds() throws IOException {
    File[] versions = new File("../internal/fixtures/testdata").listFiles(File::isDirectory);
    assertNotNull(versions);
    assertTrue(versions.length > 0);
    for (File version : versions) {
      for (String name : Set.of("hash64", "uuid", "integer")) {
        Path partials = version.toPath().resolve("partials");
        Set<String> ids = lines(partials.resolve(name + ".ids.gz"));
        byte[] partial = Files.readAllBytes(partials.resolve(name + ".partial"));
        assertEquals(name, ids.size(), Partials.count(partial));

        IdSet set = new IdSet(IdType.named(name));
        ids.forEach(id -> set.add(Ids.key(IdType.named(name), id)));
        set.addPartial(partial);
        assertEquals(name + ", united with its ids", ids.size(), set.count());
      }
    }
  }

  private static Set<String> lines(Path file) throws IOException {
    try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
      return new String(in.readAllBytes(), UTF_8).lines().collect(Collectors.toSet());
    }
  }
}
