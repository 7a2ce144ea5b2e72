package hotledger;

/**
 * Where the next page of a read starts. {@link Accounts} and {@link Totals} go by name, and other
 * reads by seq.
 */
public record Cursor(long seq, String name) {}
