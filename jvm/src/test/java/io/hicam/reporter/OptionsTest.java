package io.hicam.reporter;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class OptionsTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static Options of(Map<String, String> settings) {
    return Options.from(settings::get).build();
  }

  @Test
  public void settingsAreReadAsPeopleTypeThem() {
    Options options = of(Map.of("hicam.urls", "\n http://a_1:8470/,\n HTTPS://[::1]:1/hicam , ", "hicam.interval", "1m30s",
        "hicam.window", " 0.5s ", "hicam.close.timeout", "250ms", "hicam.enabled", "TRUE"));
    assertTrue(options.enabled());
    assertEquals(List.of("http://a_1:8470", "https://[::1]:1/hicam"), options.urls());
    assertEquals(List.of(Duration.ofSeconds(90), Duration.ofMillis(500), Duration.ofMillis(250)),
        List.of(options.interval, options.window, options.closeTimeout));
  }

  @Test
  public void requiringTlsRefusesEveryPlainUrl() {
    for (String urls : List.of("http://a:1", "https://a:1,HTTP://b:1")) {
      assertTrue(of(Map.of("hicam.urls", urls)).enabled());
      String message = assertThrows(IllegalArgumentException.class, () -> of(Map.of("hicam.urls", urls, "hicam.require.tls", "true"))).getMessage();
      assertTrue(message, message.contains("with hicam.require.tls it must be https"));
    }
    assertTrue(of(Map.of("hicam.urls", "HTTPS://a:1", "hicam.require.tls", "true")).enabled());
  }

  @Test
  public void theSwitchWorksWhateverElseIsWrong() {
    assertFalse(of(Map.of("hicam.enabled", " Off", "hicam.urls", "nonsense")).enabled());
  }

  @Test
  public void aBadSettingIsNamedAndNoSecretIsQuoted() {
    for (String line : List.of("hicam.urls=host:8470", "hicam.urls=http://", "hicam.urls=http://u:secret@h", "hicam.urls=http://h?secret",
        "hicam.urls=http://h:847o", "hicam.urls=http://h:84700", "hicam.urls=u:secret,more@h",
        "hicam.interval=10", "hicam.interval=0s", "hicam.window=-1m", "hicam.enabled=flase", "hicam.require.tls=ture",
        "hicam.tls.cert=alone.crt")) {
      String[] pair = line.split("=");
      String message = assertThrows(line, IllegalArgumentException.class, () -> of(Map.of(pair[0], pair[1]))).getMessage();
      assertTrue(message, message.contains(pair[0]) && !message.contains("secret"));
    }
  }

  @Test
  public void aTokenFileMayComeFromAnyEditorButHoldsOnlyTokens() throws IOException {
    Path file = Files.writeString(folder.newFile().toPath(), "\uFEFFabc-123\r\n", StandardCharsets.UTF_16LE);
    assertEquals("abc-123", Credentials.firstToken(Credentials.read("hicam.token.file", file)));
    assertFalse(assertThrows(IOException.class, () -> Credentials.firstToken("\"secret\"")).getMessage().contains("secret"));
    assertFalse(assertThrows(IOException.class, () -> Credentials.read("hicam.token.file", Path.of("secret"))).getMessage().contains("secret"));
  }

  @Test
  public void aReplyThatIsNotJsonIsEmpty() {
    for (String text : List.of("", "[]", "{\"a\":1", "{\"a\":1}x", "{\"a\":\"\\x\"}", "{\"a\" 1}", "{\"a\":" + "[".repeat(100_000))) {
      assertEquals(Map.of(), Json.parseObject(text));
    }
    assertEquals("{a=[1.0, null, {b=true}]}", Json.parseObject(" {\"a\": [1e0, null, {\"b\": true}]}\n").toString());
  }
}
