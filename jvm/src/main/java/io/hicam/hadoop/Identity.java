package io.hicam.hadoop;

import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.apache.hadoop.ipc.CallerContext;
import org.apache.hadoop.security.UserGroupInformation;

/** Works out whom I/O is billed to. */
final class Identity {
  /** A field for anyone to set, Hive's query id, and that of Presto and Trino. */
  private static final String QUERY_IDS = "hicam\\.app:([^,]+)"
      + "|hive_queryId_(\\S+?_\\d{14}_[0-9a-f-]{36})"
      + "|\\b(\\d{8}_\\d{6}_\\d{5}_[a-z0-9]{5})\\b";

  private static final String[] TAGS = {"app", "container", "host", "user", "engine", "zone"};

  private final Map<String, String> configured = new HashMap<>();
  private final Pattern queryId;

  Identity(Function<String, String> settings) {
    for (String tag : TAGS) {
      configured.put(tag, settings.apply("hicam." + tag));
    }
    configured.values().removeIf(Objects::isNull);
    String pattern = settings.apply("hicam.app.pattern");
    try {
      queryId = Pattern.compile(pattern == null ? QUERY_IDS : pattern);
    } catch (PatternSyntaxException e) {
      throw new IllegalArgumentException("hicam.app.pattern: " + e.getDescription() + " in \"" + pattern + "\"", e);
    }
  }

  /** Returns the calling thread's user and, if known by now, its app. The process's tags fill in the rest. */
  Map<String, String> caller() throws IOException {
    Map<String, String> tags = new HashMap<>();
    String user = configured.get("user");
    tags.put("user", user != null ? user : UserGroupInformation.getCurrentUser().getShortUserName());
    String app = configured.get("app");
    if (app == null) {
      CallerContext context = CallerContext.getCurrent();
      app = Environment.first(
          queryIn(context == null ? null : context.getContext()), queryIn(Thread.currentThread().getName()), SparkApp.id());
    }
    if (app != null) {
      tags.put("app", app);
    }
    return tags;
  }

  /** Returns the first group that matched, or else the whole match. */
  private String queryIn(String text) {
    Matcher match = text == null ? null : queryId.matcher(text);
    if (match == null || !match.find()) {
      return null;
    }
    for (int group = 1; group <= match.groupCount(); group++) {
      if (match.group(group) != null) {
        return match.group(group);
      }
    }
    return match.group();
  }

  /** Returns the tags of a report. It may wait for DNS, so it is not for a thread that does I/O. */
  Map<String, String> process() {
    Map<String, String> tags = Environment.tags(System::getenv);
    String spark = SparkApp.id();
    if (spark != null) {
      tags.put("app", spark);
      tags.put("engine", "spark");
    }
    tags.putAll(configured);
    tags.computeIfAbsent("host", tag -> Host.NAME);
    tags.computeIfAbsent("app", tag -> program());
    return tags;
  }

  /** Returns the main class or jar, never its arguments, which may hold secrets. */
  private static String program() {
    String main = System.getProperty("sun.java.command", "").split(" ", 2)[0];
    return Environment.first(main.substring(main.lastIndexOf('/') + 1), "java");
  }

  /** A class of its own, so that the name is looked up once and only if needed. */
  private static final class Host {
    static final String NAME = lookUp();

    private static String lookUp() {
      try {
        return InetAddress.getLocalHost().getHostName();
      } catch (UnknownHostException e) {
        return Environment.first(System.getenv("HOSTNAME"));
      }
    }
  }
}
