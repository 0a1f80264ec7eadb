package io.hicam.reporter;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Makes a TLS context from the same PEM files that the server and the Go client take. */
final class Pem {
  private static final Pattern BLOCK = Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \\1-----");

  private Pem() {}

  /** Each text may be null: for the JVM's authorities, and for no client certificate. */
  static SSLContext context(String authorities, String chain, String key) throws IOException {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(chain == null ? null : identity(chain, key), authorities == null ? null : trust(authorities), null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IOException("the hicam.tls files: " + e, e);
    }
  }

  private static TrustManager[] trust(String authorities) throws IOException, GeneralSecurityException {
    KeyStore store = emptyStore();
    for (Certificate authority : certificates("hicam.tls.ca", authorities)) {
      store.setCertificateEntry("authority" + store.size(), authority);
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return factory.getTrustManagers();
  }

  private static KeyManager[] identity(String chainText, String keyText) throws IOException, GeneralSecurityException {
    Certificate[] chain = certificates("hicam.tls.cert", chainText);
    X509Certificate leaf = (X509Certificate) chain[0];
    if (leaf.getNotAfter().getTime() < System.currentTimeMillis()) {
      throw new IOException("hicam.tls.cert: the certificate expired at " + leaf.getNotAfter().toInstant());
    }
    KeyStore store = emptyStore();
    store.setKeyEntry("client", privateKey(keyText, leaf.getPublicKey()), new char[0], chain);
    KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, new char[0]);
    return factory.getKeyManagers();
  }

  /** It never leaves memory, and JKS is spared PKCS #12's slow encryption. */
  private static KeyStore emptyStore() throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static Certificate[] certificates(String setting, String text) throws IOException {
    List<Certificate> list = new ArrayList<>();
    int blocks = 0;
    for (Matcher block = BLOCK.matcher(text); block.find(); blocks++) {
      try {
        if (block.group(1).equals("CERTIFICATE")) {
          list.add(CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der(block))));
        }
      } catch (GeneralSecurityException | IllegalArgumentException e) {
        throw new IOException(setting + ": PEM block " + (blocks + 1) + " is not a certificate", e);
      }
    }
    if (blocks != text.split("-----BEGIN", -1).length - 1) {
      throw new IOException(setting + ": a PEM block is cut short or damaged");
    }
    if (list.isEmpty()) {
      throw new IOException(setting + ": the file holds no PEM certificate");
    }
    return list.toArray(new Certificate[0]);
  }

  private static PrivateKey privateKey(String text, PublicKey certified) throws IOException {
    if (text.contains("ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED")) {
      throw new IOException("hicam.tls.key: the key has a passphrase; remove it with: openssl pkey");
    }
    for (Matcher block = BLOCK.matcher(text); block.find(); ) {
      if (!block.group(1).endsWith("PRIVATE KEY")) {
        continue;
      }
      Exception cause = null;
      try {
        byte[] pkcs8 = block.group(1).equals("PRIVATE KEY") ? der(block) : wrap(der(block), certified);
        PrivateKey key = KeyFactory.getInstance(certified.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
        if (belongTogether(key, certified)) {
          return key;
        }
      } catch (GeneralSecurityException | IllegalArgumentException e) {
        cause = e;
      }
      throw new IOException("hicam.tls.key: it is not the key of hicam.tls.cert", cause);
    }
    throw new IOException("hicam.tls.key: the file holds no PEM private key");
  }

  /** A certificate and its key are seldom replaced at one instant. */
  private static boolean belongTogether(PrivateKey key, PublicKey certified) throws GeneralSecurityException {
    String kind = key.getAlgorithm();
    Signature signature = Signature.getInstance(kind.equals("RSA") ? "SHA256withRSA" : kind.equals("EC") ? "SHA256withECDSA" : kind);
    signature.initSign(key);
    signature.update((byte) 0);
    byte[] signed = signature.sign();
    signature.initVerify(certified);
    signature.update((byte) 0);
    return signature.verify(signed);
  }

  /** Java reads only PKCS #8, which is an "RSA PRIVATE KEY" or an "EC PRIVATE KEY" behind the public key's algorithm. */
  private static byte[] wrap(byte[] bare, PublicKey certified) {
    byte[] info = certified.getEncoded();
    int from = 2 + (info[1] < 0 ? info[1] & 0x7F : 0);
    byte[] algorithm = Arrays.copyOfRange(info, from, from + 2 + (info[from + 1] & 0x7F));
    return element(0x30, element(0x02, new byte[1]), algorithm, element(0x04, bare));
  }

  private static byte[] element(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    int lengthBytes = length < 0x80 ? 0 : length < 0x100 ? 1 : 2;
    ByteBuffer out = ByteBuffer.allocate(2 + lengthBytes + length).put((byte) tag);
    out.put((byte) (lengthBytes == 0 ? length : 0x80 | lengthBytes));
    for (int i = lengthBytes - 1; i >= 0; i--) {
      out.put((byte) (length >> 8 * i));
    }
    Arrays.stream(parts).forEach(out::put);
    return out.array();
  }

  private static byte[] der(Matcher block) {
    return Base64.getMimeDecoder().decode(block.group(2));
  }
}
