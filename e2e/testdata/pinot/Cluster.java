import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import javassist.CannotCompileException;
import javassist.ClassPool;
import javassist.CtClass;
import javassist.NotFoundException;
import javassist.expr.ExprEditor;
import javassist.expr.MethodCall;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.controller.ControllerStarter;
import org.apache.pinot.core.transport.ServerInstance;
import org.apache.pinot.server.starter.helix.HelixServerStarter;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.services.ServiceStartable;
import org.apache.pinot.spi.utils.JsonUtils;

/**
 * Runs Pinot's controller, broker and server on loopback. Arguments: ZooKeeper's address, the cluster's name, and the
 * ports of the controller, the broker, the server's queries and the server's API.
 */
public final class Cluster {
  private static final String HOST = "127.0.0.1";

  private Cluster() {}

  public static void main(String[] args) {
    try {
      keepToLoopback();
      start(args[0], args[1], args[2], args[3], args[4], args[5]);
      System.out.println("Pinot serves");
    } catch (Exception | LinkageError e) {
      e.printStackTrace();
      System.exit(1); // the threads of whatever did start would keep the JVM alive
    }
  }

  private static void start(String zooKeeper, String cluster, String controller, String broker, String queries, String admin)
      throws Exception {
    Path data = Path.of("data").toAbsolutePath();
    start(new ControllerStarter(), "controller", controller, Map.of(
        "controller.zk.str", zooKeeper,
        "controller.helix.cluster.name", cluster,
        "controller.host", HOST,
        "controller.access.protocols.http.vip", "true",
        "controller.data.dir", data.resolve("controller").toString()));
    start(new HelixBrokerStarter(), "pinot.broker.client", broker, Map.of(
        "pinot.zk.server", zooKeeper,
        "pinot.cluster.name", cluster,
        "pinot.broker.timeoutMs", "60000"));
    start(new HelixServerStarter(), "pinot.server.adminapi", admin, Map.of(
        "pinot.zk.server", zooKeeper,
        "pinot.cluster.name", cluster,
        "pinot.server.netty.port", queries,
        "pinot.server.grpc.enable", "false",
        "pinot.server.startup.enableServiceStatusCheck", "false",
        "pinot.server.instance.dataDir", data.resolve("segments").toString(),
        "pinot.server.instance.segmentTarDir", data.resolve("tars").toString()));
  }

  private static void start(ServiceStartable service, String listener, String port, Map<String, String> settings) throws Exception {
    Map<String, Object> all = new HashMap<>(settings);
    all.put(listener + ".access.protocols", "http");
    all.put(listener + ".access.protocols.http.host", HOST);
    all.put(listener + ".access.protocols.http.port", port);
    service.init(new PinotConfiguration(all));
    service.start();
  }

  /**
   * No setting stops the server from taking queries on every interface, or from finding its own address by pointing a
   * socket at a public one. So those two classes are edited before they load.
   */
  private static void keepToLoopback() throws NotFoundException, CannotCompileException {
    CtClass addresses = ClassPool.getDefault().get("org.apache.pinot.spi.utils.NetUtils");
    addresses.getDeclaredMethod("getHostAddress").setBody("return \"" + HOST + "\";");
    addresses.getDeclaredMethod("getHostnameOrAddress").setBody("return \"" + HOST + "\";");
    addresses.toClass(JsonUtils.class);

    CtClass server = ClassPool.getDefault().get("org.apache.pinot.core.transport.QueryServer");
    server.getDeclaredMethod("start").instrument(new ExprEditor() {
      @Override
      public void edit(MethodCall call) throws CannotCompileException {
        if (call.getMethodName().equals("bind")) {
          call.replace("$_ = $0.bind(\"" + HOST + "\", $1);");
        }
      }
    });
    server.toClass(ServerInstance.class);
  }
}
