import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.rest.RESTCompatibilityKitCatalogTests;
import org.apache.iceberg.rest.RESTCompatibilityKitViewCatalogTests;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs one suite of Apache Iceberg's REST Compatibility Kit and writes each test's result as JSON.
 *
 * <p>The arguments are the suite ("tables" or "views") and the file to write. The kit takes its
 * client's settings from system properties.
 */
public final class Kit implements TestExecutionListener {
  public record Result(String test, String status, String detail) {}

  private final List<Result> results = new ArrayList<>();

  public static void main(String[] arguments) throws Exception {
    Class<?> suite =
        switch (arguments[0]) {
          case "tables" -> RESTCompatibilityKitCatalogTests.class;
          case "views" -> RESTCompatibilityKitViewCatalogTests.class;
          default -> throw new IllegalArgumentException("No such suite: " + arguments[0]);
        };
    var request =
        LauncherDiscoveryRequestBuilder.request()
            .selectors(DiscoverySelectors.selectClass(suite))
            // Otherwise the kit starts a server of its own, on every interface.
            .configurationParameter("rck.local", "false")
            .build();
    var kit = new Kit();
    LauncherFactory.create().execute(request, kit);
    new ObjectMapper().writeValue(new File(arguments[1]), kit.results);
    System.exit(0); // The kit leaves some of its clients open.
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    results.add(new Result(name(test), "skipped", reason));
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    Throwable cause = result.getThrowable().orElse(null);
    if (cause == null) {
      if (test.isTest()) {
        results.add(new Result(name(test), "passed", ""));
      }
    } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
      results.add(new Result(name(test), "skipped", String.valueOf(cause.getMessage())));
    } else {
      var trace = new StringWriter();
      cause.printStackTrace(new PrintWriter(trace));
      results.add(new Result(name(test), "failed", trace.toString()));
    }
  }

  /** The method's name, with the number of the case if it takes parameters. */
  private static String name(TestIdentifier test) {
    if (!(test.getSource().orElse(null) instanceof MethodSource method)) {
      return test.getDisplayName();
    }
    var last = test.getUniqueIdObject().getLastSegment();
    boolean numbered = last.getType().equals("test-template-invocation");
    return method.getMethodName() + (numbered ? last.getValue() : "");
  }
}
