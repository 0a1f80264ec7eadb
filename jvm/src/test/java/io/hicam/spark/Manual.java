package io.hicam.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** The SQL of docs/clients/sql-functions.md. */
public final class Manual {
  private final List<String> statements;
  private final Set<String> taken = new HashSet<>();

  public Manual(Path page) throws IOException {
    statements = Pattern.compile("```sql\n(.*?)```", Pattern.DOTALL).matcher(Files.readString(page)).results()
        .flatMap(block -> Arrays.stream(block.group(1).split(";\n"))).map(String::strip).toList();
  }

  /** Returns the statements that start so. */
  public List<String> all(String start) {
    List<String> found = statements.stream().filter(sql -> sql.startsWith(start)).toList();
    if (found.isEmpty()) {
      throw new AssertionError("no statement starts with " + start);
    }
    taken.addAll(found);
    return found;
  }

  /** Returns the statement below this comment. */
  String titled(String comment) {
    return all("-- " + comment + "\n").get(0).substring(comment.length() + 4);
  }

  List<String> neverTaken() {
    return statements.stream().filter(sql -> !taken.contains(sql)).toList();
  }
}
