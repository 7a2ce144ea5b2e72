import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hotledger.Command;
import hotledger.Deduct;
import hotledger.Ledger;
import hotledger.LedgerException;
import hotledger.Leg;
import hotledger.Options;
import hotledger.Step;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Pattern;

/** The Player of installed.py, for Java. Its argument is "blocking" or "futures". */
final class Player {
  private static final ObjectMapper JSON =
      JsonMapper.builder().disable(MapperFeature.ALLOW_COERCION_OF_SCALARS).build();

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Future<List<Long>>> workers = new ArrayList<>();
  private final String style;
  private volatile boolean stopping;
  private Ledger ledger;

  private Player(String style) {
    this.style = style;
  }

  public static void main(String[] arguments) throws Exception {
    Player player = new Player(arguments[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      Object result = caught(JSON.readTree(line), player::obey);
      System.out.write(JSON.writeValueAsBytes(result));
      System.out.println();
    }
    System.exit(0);
  }

  private interface Action {
    Object apply(JsonNode given) throws Exception;
  }

  private static Object caught(JsonNode given, Action action) throws Exception {
    try {
      return action.apply(given);
    } catch (LedgerException | CompletionException thrown) {
      var e = (LedgerException) (thrown.getCause() == null ? thrown : thrown.getCause());
      return Map.of(
          "error", shown(e.status()), "unknown", e.outcomeUnknown(), "replies", shown(e.replies()));
    }
  }

  private Object obey(JsonNode order) throws Exception {
    Duration timeout =
        order.has("timeout_ms") ? Duration.ofMillis(order.get("timeout_ms").asLong()) : null;
    List<Object> results = new ArrayList<>();
    if (order.has("connect")) {
      Options options = new Options().token(order.get("token").asText());
      options.standby(order.has("standby"));
      if (order.has("tls_ca_file")) {
        options.tlsCaFile(Path.of(order.get("tls_ca_file").asText()));
      }
      ledger = Ledger.connect(
          order.get("connect").asText(), timeout == null ? options : options.timeout(timeout));
    } else if (order.has("close")) {
      ledger.close();
    } else if (order.has("together")) {
      List<Callable<Object>> calls = new ArrayList<>();
      order.get("together").forEach(one -> calls.add(() -> caught(one, r -> send(r, timeout))));
      for (Future<Object> call : threads.invokeAll(calls)) {
        results.add(call.get());
      }
      return results;
    } else if (order.has("drain")) {
      for (int worker = 0; worker < order.get("workers").asInt(); worker++) {
        String keys = "java-" + style + "-" + worker + "-";
        workers.add(threads.submit(() -> drain(order.get("drain").asText(), keys)));
      }
    } else {
      stopping = true;
      for (Future<List<Long>> worker : workers) {
        results.addAll(worker.get());
      }
      return results;
    }
    return Map.of();
  }

  private List<Long> drain(String account, String keys) {
    List<Long> balances = new ArrayList<>();
    while (!stopping) {
      Deduct deduct = new Deduct(keys + balances.size(), account, 1);
      var reply = style.equals("futures") ? ledger.runAsync(deduct).join() : ledger.run(deduct);
      balances.add(reply.accounts().get(0).balance());
    }
    return balances;
  }

  private Object send(JsonNode request, Duration timeout) throws Exception {
    List<Command> commands = new ArrayList<>();
    try {
      for (JsonNode one : request.isArray() ? request : List.of(request)) {
        commands.add((Command) typed(one, Command.class));
      }
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      return Map.of("untyped", true);
    }
    boolean futures = style.equals("futures");
    if (request.isArray()) {
      return Map.of("reply", shown(futures
          ? ledger.runAllAsync(commands, timeout).join()
          : ledger.runAll(commands, timeout)));
    }
    Command only = commands.get(0);
    return Map.of("reply",
        shown(futures ? ledger.runAsync(only, timeout).join() : ledger.run(only, timeout)));
  }

  /** Makes a value through the public constructors and methods alone. */
  private static Object typed(JsonNode json, Type type) throws ReflectiveOperationException {
    if (json == null || json.isNull() || json.isFloatingPointNumber()) {
      throw new IllegalArgumentException();
    } else if (type instanceof WildcardType wildcard) {
      return typed(json, wildcard.getUpperBounds()[0]);
    } else if (json.isArray()) {
      List<Object> items = new ArrayList<>();
      for (JsonNode item : json) {
        items.add(typed(item, ((ParameterizedType) type).getActualTypeArguments()[0]));
      }
      return items;
    } else if (type == Leg.class) {
      return built(Leg.class, (ObjectNode) json, false);
    } else if (type == Command.class || type == Step.class) {
      Class<?> command = Class.forName("hotledger." + camel("_" + json.get("op").asText()));
      return ((Class<?>) type).isAssignableFrom(command)
          ? built(command, ((ObjectNode) json).without("op"), type == Step.class)
          : typed(null, type);
    } else if (type == Instant.class) {
      return Instant.parse(json.asText());
    } else if (type == long.class && json.asText().equals("none")) {
      return Ledger.NO_LIMIT;
    } else if (type instanceof Class<?> words && words.isEnum()) {
      return words.getField(json.asText().toUpperCase(Locale.ROOT)).get(null);
    }
    return JSON.convertValue(json, JSON.constructType(type));
  }

  private static Object built(Class<?> type, ObjectNode json, boolean step)
      throws ReflectiveOperationException {
    Map<String, JsonNode> left = new HashMap<>();
    json.fields().forEachRemaining(field -> left.put(camel(field.getKey()), field.getValue()));
    Executable maker = named(type.getConstructors(), type.getName());
    if (step && !json.has("key") && maker.getParameters()[0].getName().equals("key")) {
      maker = named(type.getMethods(), "step");
    }
    List<Object> arguments = new ArrayList<>();
    for (Parameter parameter : maker.getParameters()) {
      arguments.add(typed(left.remove(parameter.getName()), parameter.getParameterizedType()));
    }
    Object value = maker instanceof Method factory
        ? factory.invoke(null, arguments.toArray())
        : ((Constructor<?>) maker).newInstance(arguments.toArray());
    for (Map.Entry<String, JsonNode> field : left.entrySet()) {
      Method setter = named(type.getMethods(), field.getKey());
      if (!field.getValue().isNull()) {
        setter.invoke(value, typed(field.getValue(), setter.getGenericParameterTypes()[0]));
      }
    }
    return value;
  }

  private static <T extends Executable> T named(T[] all, String name) throws NoSuchMethodException {
    return Arrays.stream(all)
        .filter(one -> one.getName().equals(name) && !one.isVarArgs())
        .findAny()
        .orElseThrow(NoSuchMethodException::new);
  }

  private static String camel(String name) {
    return Pattern.compile("_(.)").matcher(name)
        .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT));
  }

  private static Object shown(Object value) throws ReflectiveOperationException {
    if (value instanceof Record) {
      Map<String, Object> fields = new HashMap<>();
      for (RecordComponent field : value.getClass().getRecordComponents()) {
        fields.put(field.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT),
            shown(field.getAccessor().invoke(value)));
      }
      return fields;
    } else if (value instanceof List<?> list) {
      List<Object> items = new ArrayList<>();
      for (Object item : list) {
        items.add(shown(item));
      }
      return items;
    }
    return value instanceof Enum || value instanceof Instant ? value.toString() : value;
  }
}
