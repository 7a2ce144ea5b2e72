package hotledger;

/** A command that may be part of an {@link Atomic} group. */
public abstract class Step extends Command {
  Step() {}
}
