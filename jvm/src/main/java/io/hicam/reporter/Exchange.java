package io.hicam.reporter;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;

/**
 * One HTTP request and its reply, within a time limit. It runs on a thread of its own, since the
 * library bounds neither a name's lookup, nor a write, nor a reply that trickles.
 */
final class Exchange {
  static final String HOME_HEADER = "Hicam-Home";
  private static final int MAX_REPLY_BYTES = 1 << 20;
  private static final long MAX_RETRY_AFTER_MILLIS = TimeUnit.MINUTES.toMillis(5);

  private enum Stage { CONNECTING, SENDING, ABANDONED }

  private final String url;
  private final Map<String, String> headers;
  private final byte[] body; // null for a GET
  private final long limit;
  private final long deadline;
  private final AtomicReference<Stage> stage = new AtomicReference<>(Stage.CONNECTING);
  private volatile HttpURLConnection connection;
  private Threads threads;
  private Future<String> running;

  // The reply, once await has returned.
  int status;
  String home;
  long retryAfter; // nanoseconds
  private String text;
  private String token; // as sent, or null

  Exchange(String url, Map<String, String> headers, byte[] body, long limit) {
    this.url = url;
    this.headers = headers;
    this.body = body;
    this.limit = limit;
    deadline = System.nanoTime() + limit;
  }

  Exchange start(Credentials credentials, Threads on) {
    threads = on;
    running = on.submit(() -> run(credentials));
    return this;
  }

  void await() throws IOException, InterruptedException {
    try {
      text = running.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      Throwable cause = e.getCause();
      throw new IOException(url + ": " + (cause.getClass() == IOException.class ? cause.getMessage() : cause), cause);
    } catch (TimeoutException e) {
      if (!stage.compareAndSet(Stage.CONNECTING, Stage.ABANDONED)) {
        threads.submit(() -> { // not here, as a TLS farewell can block
          connection.disconnect();
          return null;
        });
      }
      throw new IOException(url + ": no answer within " + TimeUnit.NANOSECONDS.toMillis(limit) + " ms", e);
    }
  }

  /** After a failure, false proves that the request has not left and never will. */
  boolean mayHaveLeft() {
    return stage.get() == Stage.SENDING;
  }

  boolean overdue() {
    return System.nanoTime() - deadline >= 0;
  }

  Map<?, ?> json() {
    return Json.parseObject(text);
  }

  /** A proxy's page is quoted on one line, and without the token, which some pages repeat. */
  String describe() {
    String error = Json.text(json(), "error");
    String said = error != null ? error : text.trim();
    if (token != null) {
      said = said.replace(token, "[token]");
    }
    if (status == 401 && said.isEmpty()) { // the library discards this reply to a streamed request
      said = "the token is missing or unknown; check hicam.token.file";
    }
    return url + " answered " + status + " \"" + said.substring(0, Math.min(said.length(), 300)).replaceAll("\\p{Cntrl}", " ") + "\"";
  }

  private String run(Credentials credentials) throws IOException, InterruptedException {
    HttpURLConnection http = (HttpURLConnection) URI.create(url).toURL().openConnection();
    connection = http;
    http.setConnectTimeout((int) TimeUnit.NANOSECONDS.toMillis(limit));
    http.setReadTimeout(http.getConnectTimeout());
    http.setInstanceFollowRedirects(false); // one can turn the POST into a GET, whose 200 would acknowledge nothing
    http.setUseCaches(false);
    if (body != null) {
      http.setDoOutput(true);
      // Unless it streams, the library sends a POST again when the reply is lost. The second answer
      // would then hide that the first may have been counted.
      http.setFixedLengthStreamingMode(body.length);
    }
    http.setRequestProperty("Accept", "application/json");
    headers.forEach(http::setRequestProperty);
    token = credentials.present(http, deadline);
    http.connect();
    if (!stage.compareAndSet(Stage.CONNECTING, Stage.SENDING)) {
      http.disconnect();
      return "";
    }
    if (body != null) {
      try (OutputStream out = http.getOutputStream()) {
        out.write(body);
      }
    }
    status = http.getResponseCode();
    String named = http.getHeaderField(HOME_HEADER);
    home = named == null || named.isEmpty() ? null : named;
    long seconds = Math.min(http.getHeaderFieldLong("Retry-After", -1), Integer.MAX_VALUE);
    long millis = seconds >= 0 ? seconds * 1000 : http.getHeaderFieldDate("Retry-After", 0) - System.currentTimeMillis();
    retryAfter = TimeUnit.MILLISECONDS.toNanos(Math.max(0, Math.min(millis, MAX_RETRY_AFTER_MILLIS)));
    try (InputStream in = status >= 400 ? http.getErrorStream() : http.getInputStream()) {
      ByteArrayOutputStream reply = new ByteArrayOutputStream();
      byte[] buffer = new byte[4096];
      for (int n; in != null && reply.size() < MAX_REPLY_BYTES && !overdue() && (n = in.read(buffer)) >= 0; ) {
        reply.write(buffer, 0, n);
      }
      return reply.toString("UTF-8");
    }
  }
}
