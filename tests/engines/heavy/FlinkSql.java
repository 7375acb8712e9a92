import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** Runs each argument as a statement on a Flink of its own, on loopback. Prints the rows that queries give. */
public class FlinkSql {
  public static void main(String[] statements) throws Exception {
    Configuration settings = new Configuration();
    for (String key :
        new String[] {
          "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address", "rest.address"
        }) {
      settings.setString(key, "127.0.0.1");
    }
    settings.setString("parallelism.default", "1");
    settings.setString("restart-strategy.type", "none");
    settings.setString("execution.runtime-mode", System.getProperty("mode"));
    TableEnvironment flink = TableEnvironment.create(settings);
    try {
      for (String statement : statements) {
        TableResult result = flink.executeSql(statement);
        if (statement.startsWith("SELECT") || statement.startsWith("SHOW")) {
          CloseableIterator<Row> rows = result.collect();
          rows.forEachRemaining(System.out::println);
        } else {
          result.await();
        }
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0); // The catalog's threads would keep the process.
  }
}
