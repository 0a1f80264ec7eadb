import io.hicam.reporter.Options;
import io.hicam.reporter.Reporter;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Reports 7 bytes to the URL that it is given, and prints the jar's version. */
public final class Send {
  private Send() {}

  public static void main(String[] args) {
    try (Reporter reporter = Reporter.start(Options.builder().urls(List.of(args[0])).tags(() -> Map.of("app", "java")).build())) {
      reporter.add("fs.bytes", Map.of("path", "hdfs://nn1/trips", "op", "read"), 7);
      if (!reporter.flush(Duration.ofMinutes(1))) {
        throw new IllegalStateException(reporter.trouble());
      }
    }
    System.out.println(Reporter.class.getPackage().getImplementationVersion());
  }
}
