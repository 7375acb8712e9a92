// In Iceberg's package, because the adapter of its REST server is not public.
package org.apache.iceberg.rest;

import java.io.File;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/**
 * Apache Iceberg's REST server on a free loopback port. Its own main class binds every interface.
 *
 * <p>Each argument is a catalog property, as key=value. Once it listens, it prints its URI.
 */
public final class LoopbackServer {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> properties = new HashMap<>();
    for (String argument : arguments) {
      String[] pair = argument.split("=", 2);
      properties.put(pair[0], pair[1]);
    }
    var catalog = CatalogUtil.buildIcebergCatalog("apache", properties, new Configuration());
    var adapter = new Adapter(new RESTCatalogServer.CatalogContext(catalog, properties));

    var routes = new ServletContextHandler();
    routes.addServlet(new RESTCatalogServlet(adapter), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(routes);
    server.start();

    System.out.println("http://127.0.0.1:" + server.getURI().getPort());
    server.join();
  }

  /**
   * DuckDB writes a staged table's manifests without making their directory, which an object store
   * does not need. On local files, this makes it for DuckDB. No answer is changed.
   */
  private static final class Adapter extends RESTServerCatalogAdapter {
    Adapter(RESTCatalogServer.CatalogContext context) {
      super(context);
    }

    @Override
    public <T extends RESTResponse> T handleRequest(
        Route route,
        Map<String, String> variables,
        HTTPRequest request,
        Class<T> type,
        Consumer<Map<String, String>> headers) {
      T answer = super.handleRequest(route, variables, request, type, headers);
      if (route == Route.CREATE_TABLE && answer instanceof LoadTableResponse created) {
        String location = created.tableMetadata().location();
        if (location.startsWith("file://")) {
          new File(location.substring("file://".length()), "metadata").mkdirs();
        }
      }
      return answer;
    }
  }
}
