import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryForever;
import org.apache.curator.x.discovery.ServiceDiscoveryBuilder;
import org.apache.curator.x.discovery.ServiceInstance;

/** Prints the first reducer that Curator finds, then stays registered as one until its input ends. */
public class CuratorPeer {
  public static void main(String[] args) throws Exception {
    try (var client = CuratorFrameworkFactory.newClient(args[0], new RetryForever(100));
        var discovery = ServiceDiscoveryBuilder.builder(Void.class).client(client).basePath("/hicam").build()) {
      client.start();
      discovery.start();
      var found = discovery.queryForInstances("reducers").iterator().next();
      System.out.println(found.getId() + " " + found.getAddress() + " " + found.getPort());
      discovery.registerService(
          ServiceInstance.<Void>builder().name("reducers").id("java").address("127.0.0.1").port(8479).build());
      System.in.read();
    }
  }
}
