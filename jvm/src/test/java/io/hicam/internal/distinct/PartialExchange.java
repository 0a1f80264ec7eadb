package io.hicam.internal.distinct;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Java's side of the exchange with Go. Each argument is a directory named after an id type, with
 * the files ids and go. It adds the ids' partial as java, and the slices of Go's as slice-N, and
 * prints the count of Go's.
 */
public final class PartialExchange {
  private static final int SLICES = 3;

  private PartialExchange() {}

  public static void main(String[] directories) throws IOException {
    for (String name : directories) {
      Path directory = Path.of(name);
      IdType type = IdType.named(directory.getFileName().toString());
      Files.write(directory.resolve("java"), Ids.partial(type, Files.readAllLines(directory.resolve("ids"))));
      byte[] fromGo = Files.readAllBytes(directory.resolve("go"));
      byte[][] slices = Partials.split(fromGo, SLICES);
      for (int i = 0; i < SLICES; i++) {
        Files.write(directory.resolve("slice-" + i), slices[i]);
      }
      System.out.println(Partials.count(fromGo));
    }
  }
}
