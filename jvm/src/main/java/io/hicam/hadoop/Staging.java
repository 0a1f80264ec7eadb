package io.hicam.hadoop;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** Cuts out what committers put between a table and its partitions. */
final class Staging {
  private static final Pattern APP_ATTEMPT = Pattern.compile("\\d+$");
  private static final Pattern JOB_ATTEMPT = Pattern.compile("\\d\\d+$");
  private static final Pattern TASK_ATTEMPT = Pattern.compile("(attempt|task)_");
  private static final Pattern TASKS = Pattern.compile("tasks$");
  private static final Pattern MANIFESTS = Pattern.compile("manifests$");
  private static final Pattern HIVE_OUTPUT = Pattern.compile("(_tmp\\.|_task_tmp\\.)?-ext-\\d+$");

  private Staging() {}

  /** Returns the segments of the directory where a file will end up. */
  static List<String> finalDirectory(String file) {
    List<String> rest = new ArrayList<>(Arrays.asList(file.substring(0, file.lastIndexOf('/') + 1).split("/")));
    rest.removeIf(String::isEmpty);
    List<String> kept = new ArrayList<>();
    while (!rest.isEmpty()) {
      String segment = rest.remove(0);
      if (segment.equals("_temporary")) {
        int manifest = manifestStaging(rest);
        if (manifest > 0) {
          rest.subList(0, manifest).clear();
        } else {
          skip(rest, APP_ATTEMPT);
          skip(rest, TASK_ATTEMPT);
        }
      } else if (segment.startsWith(".hive-staging")) {
        skip(rest, HIVE_OUTPUT);
      } else if (segment.equals("__magic") || segment.startsWith("__magic_job-")) {
        while (!rest.isEmpty() && !segment.equals("__base")) {
          segment = rest.remove(0);
        }
      } else if (!segment.startsWith(".spark-staging-")) {
        kept.add(segment);
      }
    }
    return kept;
  }

  /**
   * Returns how many of the segments after "_temporary" are the manifest committer's: job, job attempt,
   * and a task's files or list of them. Hadoop 3.4 commits like this on GCS and Azure.
   */
  private static int manifestStaging(List<String> rest) {
    if (has(rest, 0, APP_ATTEMPT) || has(rest, 0, TASK_ATTEMPT) || !has(rest, 1, JOB_ATTEMPT)) {
      return 0;
    }
    if (has(rest, 2, TASKS) && has(rest, 3, TASK_ATTEMPT)) {
      return 4;
    }
    return has(rest, 2, MANIFESTS) ? 3 : 2;
  }

  /** A segment such as "0" goes only if it follows the marker that explains it. */
  private static void skip(List<String> rest, Pattern pattern) {
    if (has(rest, 0, pattern)) {
      rest.remove(0);
    }
  }

  private static boolean has(List<String> rest, int index, Pattern pattern) {
    return index < rest.size() && pattern.matcher(rest.get(index)).lookingAt();
  }
}
