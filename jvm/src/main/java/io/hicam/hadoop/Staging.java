package io.hicam.hadoop;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;

/** Cuts out what committers put between a table and its partitions. */
final class Staging {
  private static final Pattern APP_ATTEMPT = Pattern.compile("\\d+$");
  private static final Pattern TASK_ATTEMPT = Pattern.compile("(attempt|task)_");
  private static final Pattern HIVE_OUTPUT = Pattern.compile("(_tmp\\.|_task_tmp\\.)?-ext-\\d+$");

  /** Job, job attempt, and a task's files or list of them. Hadoop 3.4 commits like this on GCS and Azure. */
  private static final Pattern MANIFEST_COMMITTER =
      Pattern.compile("/_temporary/(?!attempt_)[^/]+/\\d\\d+/(?:tasks/attempt_[^/]+/|manifests/)?");

  private Staging() {}

  /** Returns the segments of the directory where a file will end up. */
  static List<String> finalDirectory(String file) {
    Deque<String> rest = new ArrayDeque<>();
    String directory = file.substring(0, file.lastIndexOf('/') + 1);
    for (String segment : MANIFEST_COMMITTER.matcher(directory).replaceAll("/").split("/")) {
      if (!segment.isEmpty()) {
        rest.add(segment);
      }
    }
    List<String> kept = new ArrayList<>();
    while (!rest.isEmpty()) {
      String segment = rest.remove();
      if (segment.equals("_temporary")) {
        skip(rest, APP_ATTEMPT);
        skip(rest, TASK_ATTEMPT);
      } else if (segment.startsWith(".hive-staging")) {
        skip(rest, HIVE_OUTPUT);
      } else if (segment.equals("__magic") || segment.startsWith("__magic_job-")) {
        while (!rest.isEmpty() && !segment.equals("__base")) {
          segment = rest.remove();
        }
      } else if (!segment.startsWith(".spark-staging-")) {
        kept.add(segment);
      }
    }
    return kept;
  }

  /** A segment such as "0" goes only if it follows the marker that explains it. */
  private static void skip(Deque<String> rest, Pattern pattern) {
    if (!rest.isEmpty() && pattern.matcher(rest.peek()).lookingAt()) {
      rest.remove();
    }
  }
}
