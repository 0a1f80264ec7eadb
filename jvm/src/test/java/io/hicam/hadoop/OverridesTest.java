package io.hicam.hadoop;

import static org.junit.Assert.assertEquals;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.Test;

/** The file systems cannot share their overrides, so this keeps one from falling behind the rest. */
public class OverridesTest {
  private static final List<String> CALLS = List.of("initialize", "open", "create", "createNonRecursive", "getFileStatus",
      "listStatus", "listStatusIterator", "listLocatedStatus", "delete", "rename", "mkdirs");

  @Test
  public void eachFileSystemMetersTheCallsThatAllHave() {
    for (Class<?> type : List.of(MeteredFileSystem.class, MeteredGcs.class, MeteredHdfs.class, MeteredLocal.class, MeteredS3A.class)) {
      Set<String> declared = Arrays.stream(type.getDeclaredMethods()).map(Method::getName).collect(Collectors.toSet());
      assertEquals(type + " lacks", List.of(), CALLS.stream().filter(call -> !declared.contains(call)).toList());
    }
  }
}
