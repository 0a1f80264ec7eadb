package io.hicam.reporter;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/**
 * The token and the TLS files, read for each request so that they can be rotated. While a file cannot
 * be used, the last good secret is. An error names the setting, and neither the file's content nor its
 * name: people put the secret itself where the name belongs.
 */
final class Credentials {
  private static final int MAX_BYTES = 4 << 20;

  private final Options options;
  private final Log log;
  private final Lock reading = new ReentrantLock();
  private String token;
  private List<String> pems;
  private SSLSocketFactory sockets;

  Credentials(Options options, Log log) {
    this.options = options;
    this.log = log;
  }

  /** Returns the token, or null. The deadline keeps threads from piling up behind a mount that hangs. */
  String present(HttpURLConnection http, long deadline) throws IOException, InterruptedException {
    if (!reading.tryLock(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
      throw new IOException("an earlier read of hicam.token.file or the hicam.tls files has not ended");
    }
    try {
      apply(http);
      return token;
    } finally {
      reading.unlock();
    }
  }

  private void apply(HttpURLConnection http) throws IOException {
    if (options.tokenFile != null) {
      try {
        token = firstToken(read("hicam.token.file", options.tokenFile));
      } catch (IOException e) {
        keep(token, e);
      }
      http.setRequestProperty("Authorization", "Bearer " + token);
    }
    if (http instanceof HttpsURLConnection) {
      try {
        loadTls();
      } catch (IOException e) {
        keep(sockets, e);
      }
      if (sockets != null) {
        ((HttpsURLConnection) http).setSSLSocketFactory(sockets);
      }
    }
  }

  private void keep(Object lastGood, IOException e) throws IOException {
    if (lastGood == null) {
      throw e;
    }
    log.rarely("keeping the last secret that could be read", e.getMessage());
  }

  /** Keeps the factory while the files are the same: connections and sessions are reused by it. */
  private void loadTls() throws IOException {
    if (options.sslContext != null && sockets == null) {
      sockets = options.sslContext.getSocketFactory();
    } else if (options.ca != null || options.cert != null) {
      List<String> now = Arrays.asList(
          read("hicam.tls.ca", options.ca), read("hicam.tls.cert", options.cert), read("hicam.tls.key", options.key));
      if (!now.equals(pems)) {
        sockets = Pem.context(now.get(0), now.get(1), now.get(2)).getSocketFactory();
        pems = now;
      }
    }
  }

  static String firstToken(String text) throws IOException {
    for (String line : text.split("[\r\n]")) {
      String token = line.replaceFirst("(^|\\h)#.*", "").replaceAll("^\\h+|\\h+$", "");
      if (token.matches("[A-Za-z0-9._~+/-]+=*")) {
        return token;
      } else if (!token.isEmpty()) {
        throw new IOException("hicam.token.file: a token has only letters, digits and -._~+/; write it alone on its line, without quotes");
      }
    }
    throw new IOException("hicam.token.file: the file holds no token");
  }

  /** Returns a file's text, whichever editor or shell saved it, or null for no file. */
  static String read(String setting, Path file) throws IOException {
    if (file == null) {
      return null;
    }
    if (!Files.isRegularFile(file)) {
      throw new IOException(setting + ": no such file; the setting takes a file's name, and not its contents");
    }
    byte[] bytes;
    try {
      bytes = Files.size(file) > MAX_BYTES ? null : Files.readAllBytes(file);
    } catch (IOException e) {
      throw new IOException(setting + ": cannot read the file (" + e.getClass().getSimpleName() + ")");
    }
    if (bytes == null) {
      throw new IOException(setting + ": the file is larger than 4 MiB");
    }
    boolean utf16 = bytes.length > 1 && (bytes[0] & 0xFE) == 0xFE;
    return new String(bytes, utf16 ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).replace("\uFEFF", "");
  }
}
