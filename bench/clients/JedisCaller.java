import java.util.List;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.JedisPoolConfig;

/** The run of compare.py in which Java calls Redis, through a pool of 50 connections. */
final class JedisCaller {
  private JedisCaller() {}

  public static void main(String[] arguments) throws InterruptedException {
    JedisPoolConfig config = new JedisPoolConfig();
    config.setMaxTotal(50);
    config.setMaxIdle(50);
    String[] address = arguments[1].split(":");
    try (JedisPool pool = new JedisPool(
        config, address[0], Integer.parseInt(address[1]), 10_000, JavaCaller.TOKEN)) {
      JavaCaller.measure(key -> {
        try (Jedis redis = pool.getResource()) {
          return ((List<?>) redis.evalsha(arguments[6], 2, "hot", key, "1")).get(1) != null;
        }
      }, arguments);
    }
  }
}
