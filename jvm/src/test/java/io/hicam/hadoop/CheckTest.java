package io.hicam.hadoop;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.net.URL;
import java.net.URLClassLoader;
import java.security.PrivilegedExceptionAction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.Test;

/** What only a check from inside the job can find. */
public class CheckTest {
  @Test
  public void aFileSystemCachedTooEarlyIsNamed() throws Exception {
    String findings = withEmptyCache(() -> {
      FileSystem.getLocal(new Configuration());
      return Check.run(metered()).toString();
    });
    assertTrue(findings, findings.contains("cached before the setting was made"));
  }

  @Test
  public void aJarLoadedLateIsNamed() throws Exception {
    ClassLoader withoutUs = new ClassLoader(Check.class.getClassLoader()) {
      @Override
      protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (name.startsWith("io.hicam.")) {
          throw new ClassNotFoundException(name);
        }
        return super.loadClass(name, resolve);
      }
    };
    URL[] jar = {Check.class.getProtectionDomain().getCodeSource().getLocation()};
    Configuration conf = metered();
    assertFalse(withEmptyCache(() -> Check.run(conf).toString()).contains("extraClassPath"));
    try (URLClassLoader late = new URLClassLoader(jar, withoutUs)) {
      conf.setClassLoader(late);
      String findings = withEmptyCache(() -> Check.run(conf).toString());
      assertTrue(findings, findings.contains("use extraClassPath"));
    }
  }

  private static Configuration metered() {
    Configuration conf = new Configuration();
    conf.set("fs.file.impl", MeteredLocal.class.getName());
    conf.set("hicam.enabled", "false"); // so that the check sends nothing
    return conf;
  }

  /** Hadoop caches file systems for each user. */
  private static String withEmptyCache(PrivilegedExceptionAction<String> action) throws Exception {
    UserGroupInformation user = UserGroupInformation.createRemoteUser("checker");
    try {
      return user.doAs(action);
    } finally {
      FileSystem.closeAllForUGI(user);
    }
  }
}
