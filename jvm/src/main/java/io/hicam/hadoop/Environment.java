package io.hicam.hadoop;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tags that environment variables give, as in the Go client. */
final class Environment {
  private static final Pattern YARN_CONTAINER = Pattern.compile("container_(?:e\\d+_)?(\\d+_\\d+)_\\d+_\\d+");

  /** What Kubernetes's controllers append to a pod's name. Their random parts have no vowels. */
  private static final Pattern POD_SUFFIX = Pattern.compile(
      "(?:-\\d+|(?:-\\d+|-[bcdfghjklmnpqrstvwxz2456789]{6,10})?-[bcdfghjklmnpqrstvwxz2456789]{5})$");

  private Environment() {}

  static Map<String, String> tags(Function<String, String> getenv) {
    Function<String, String> env = name -> first(getenv.apply(name));
    Matcher container = YARN_CONTAINER.matcher(String.valueOf(env.apply("CONTAINER_ID")));
    String yarnApp = container.matches() ? "application_" + container.group(1) : null;
    boolean kubernetes = env.apply("KUBERNETES_SERVICE_HOST") != null;
    String pod = kubernetes ? first(env.apply("POD_NAME"), env.apply("HOSTNAME")) : null;
    String workload = pod == null ? null : POD_SUFFIX.matcher(pod).replaceAll("");
    boolean spark = first(env.apply("SPARK_APPLICATION_ID"), env.apply("SPARK_USER")) != null;

    Map<String, String> tags = new HashMap<>();
    tags.put("app", first(env.apply("HICAM_APP"), env.apply("SPARK_APPLICATION_ID"), yarnApp, workload));
    tags.put("container",
        first(env.apply("HICAM_CONTAINER"), env.apply("SPARK_EXECUTOR_POD_NAME"), env.apply("CONTAINER_ID"), pod));
    tags.put("host", first(env.apply("HICAM_HOST"), env.apply("NM_HOST"), kubernetes ? env.apply("NODE_NAME") : null));
    tags.put("user",
        first(env.apply("HICAM_USER"), env.apply("SPARK_USER"), env.apply("HADOOP_USER_NAME"), env.apply("USER")));
    tags.put("engine", first(env.apply("HICAM_ENGINE"), spark ? "spark" : null));
    tags.put("zone", env.apply("HICAM_ZONE"));
    tags.values().removeIf(Objects::isNull);
    return tags;
  }

  /** Returns the first value that is not blank, trimmed, or null. */
  static String first(String... values) {
    for (String value : values) {
      if (value != null && !value.trim().isEmpty()) {
        return value.trim();
      }
    }
    return null;
  }
}
