package hotledger;

/** A command that may be part of an atomic group. */
public abstract class Step extends Command {
  Step() {}
}
