package io.hicam.hadoop;

import java.lang.reflect.Method;

/** The Spark application that this JVM works for. Reflection serves every version of Spark, and its absence. */
final class SparkApp {
  private static final Method CURRENT_ENV = method("org.apache.spark.SparkEnv", "get");
  private static final Method CONF = method("org.apache.spark.SparkEnv", "conf");
  private static final Method SETTING = method("org.apache.spark.SparkConf", "get", String.class, String.class);

  /** Outlives the SparkContext, whose last writes and report come after it has stopped. */
  private static volatile String last;

  private SparkApp() {}

  /** Returns null until Spark has an id, which is after it first uses a file system. */
  static String id() {
    try {
      Object env = CURRENT_ENV == null ? null : CURRENT_ENV.invoke(null);
      if (env != null) {
        last = (String) SETTING.invoke(CONF.invoke(env), "spark.app.id", null);
      }
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      Log.once("cannot ask Spark for its application id; set hicam.app", e);
    }
    return last;
  }

  private static Method method(String owner, String name, Class<?>... parameters) {
    try {
      return Class.forName(owner, false, SparkApp.class.getClassLoader()).getMethod(name, parameters);
    } catch (ReflectiveOperationException | LinkageError absent) {
      return null;
    }
  }
}
