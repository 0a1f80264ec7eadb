package io.hicam.reporter;

import java.net.MalformedURLException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;

/** What a {@link Reporter} is started with. Only the URLs are needed. */
public final class Options {
  static final Duration LONGEST = Duration.ofDays(365);

  private final boolean switchedOn;
  private final List<String> urls = new ArrayList<>();
  final Supplier<Map<String, String>> tags;
  final Duration interval;
  final Duration window;
  final Duration closeTimeout;
  final long maxQueueBytes;
  final long maxPendingBytes;
  final Path tokenFile;
  final Path ca;
  final Path cert;
  final Path key;
  final SSLContext sslContext;

  private Options(Builder b) {
    switchedOn = b.enabled;
    // All at once, since a comma in a password splits its URL.
    require(!String.join("", b.urls).matches("(?s).*[@?#].*"),
        "hicam.urls holds credentials or a query, which would reach the log; use hicam.token.file");
    for (String url : b.urls) {
      String base = base(url);
      // That is all it takes: an address that is learned from an https URL is dialled with TLS too.
      require(!b.requireTls || base.startsWith("https:"), "hicam.urls has \"" + url + "\"; with hicam.require.tls it must be https");
      urls.add(base);
    }
    tags = b.tags;
    interval = checked("hicam.interval", b.interval);
    window = checked("hicam.window", b.window);
    closeTimeout = checked("hicam.close.timeout", b.closeTimeout);
    maxQueueBytes = b.maxQueueBytes;
    maxPendingBytes = b.maxPendingBytes;
    tokenFile = b.tokenFile;
    ca = b.ca;
    cert = b.cert;
    key = b.key;
    sslContext = b.sslContext;
    require(window.getNano() % 1_000_000 == 0, "hicam.window is " + window + "; it must be whole milliseconds");
    require(maxQueueBytes > 0 && maxPendingBytes > 0, "maxQueueBytes and maxPendingBytes must be positive");
    require((cert == null) == (key == null), "set both hicam.tls.cert and hicam.tls.key, or neither");
    require(sslContext == null || ca == null && cert == null, "give either an SSLContext or the hicam.tls files");
  }

  /** Returns a builder with the defaults. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Returns a builder filled in from the {@code hicam.*} keys. One such as {@code hicam.token.file} is
   * looked up in {@code settings}, then in the system properties, then as the variable {@code HICAM_TOKEN_FILE}.
   *
   * @throws IllegalArgumentException naming a key whose value cannot be read
   */
  public static Builder from(Function<String, String> settings) {
    return new Settings(settings).toBuilder();
  }

  /** Returns false if the switch is off or there is no URL. */
  public boolean enabled() {
    return switchedOn && !urls.isEmpty();
  }

  List<String> urls() {
    return Collections.unmodifiableList(urls);
  }

  String whyOff() {
    return switchedOn ? "neither hicam.urls nor HICAM_URLS is set" : "hicam.enabled is false";
  }

  private static String base(String url) {
    String base = url.trim().replaceAll("/+$", "");
    String advice = "hicam.urls has \"" + url + "\"; write each like http://host:8470";
    try {
      // Not getHost, which is null for a name with an underscore.
      require(new URI(base).getAuthority() != null && base.matches("(?i)https?://[^:].*"), advice);
      require(new URI(base).toURL().getPort() <= 65535, advice);
    } catch (URISyntaxException | MalformedURLException e) {
      throw new IllegalArgumentException(advice, e);
    }
    return base.replaceFirst("(?i)^https:", "https:");
  }

  private static Duration checked(String key, Duration value) {
    require(value != null && value.compareTo(Duration.ofMillis(1)) >= 0 && value.compareTo(LONGEST) <= 0,
        key + " is " + value + "; it must be between 1 ms and a year");
    return value;
  }

  private static void require(boolean ok, String otherwise) {
    if (!ok) {
      throw new IllegalArgumentException(otherwise);
    }
  }

  /** Gathers options. */
  public static final class Builder {
    private boolean enabled = true;
    private List<String> urls = Collections.emptyList();
    private Supplier<Map<String, String>> tags = Collections::emptyMap;
    private Duration interval = Duration.ofSeconds(10);
    private Duration window = Duration.ofMinutes(1);
    private Duration closeTimeout = Duration.ofSeconds(5);
    private long maxQueueBytes = 32 << 20;
    private long maxPendingBytes = 32 << 20;
    private Path tokenFile;
    private Path ca;
    private Path cert;
    private Path key;
    private SSLContext sslContext;
    private boolean requireTls;

    private Builder() {}

    /** False makes a reporter that does nothing. */
    public Builder enabled(boolean on) {
      enabled = on;
      return this;
    }

    /** Reducers of one cluster, or load balancers in front of them, such as {@code http://127.0.0.1:8470}. */
    public Builder urls(List<String> list) {
      urls = new ArrayList<>(list);
      return this;
    }

    /**
     * Tags for every series that lacks the key. The reporter's own threads ask before each report, so an
     * app id may turn up late. Processes with the same {@code app} report together, to one reducer.
     */
    public Builder tags(Supplier<Map<String, String>> supplier) {
      tags = Objects.requireNonNull(supplier, "tags");
      return this;
    }

    /** The time between reports; 10 seconds by default. */
    public Builder interval(Duration time) {
      interval = time;
      return this;
    }

    /** The reducers' {@code --window}; a minute by default. */
    public Builder window(Duration time) {
      window = time;
      return this;
    }

    /** How long {@link Reporter#close} tries to deliver; 5 seconds by default. */
    public Builder closeTimeout(Duration time) {
      closeTimeout = time;
      return this;
    }

    /** Bounds the compressed batches that wait to be sent; 32 MiB by default. */
    public Builder maxQueueBytes(long bytes) {
      maxQueueBytes = bytes;
      return this;
    }

    /** Bounds the series that are not yet in a batch; 32 MiB by default. */
    public Builder maxPendingBytes(long bytes) {
      maxPendingBytes = bytes;
      return this;
    }

    /** A file whose first token is sent. It is read for each request. */
    public Builder tokenFile(Path file) {
      tokenFile = file;
      return this;
    }

    /**
     * PEM files, read for each request: the authorities to trust, or null for the JVM's; and a client
     * certificate with its key, or null for both.
     */
    public Builder tls(Path authorities, Path certificate, Path privateKey) {
      ca = authorities;
      cert = certificate;
      key = privateKey;
      return this;
    }

    /** In place of {@link #tls}, for key stores. */
    public Builder sslContext(SSLContext context) {
      sslContext = context;
      return this;
    }

    /** True refuses an {@code http} URL, so that neither the token nor a batch ever travels as plain text. */
    public Builder requireTls(boolean required) {
      requireTls = required;
      return this;
    }

    /**
     * Returns the options. It opens no file.
     *
     * @throws IllegalArgumentException naming an option that is wrong
     */
    public Options build() {
      return new Options(this);
    }
  }
}
