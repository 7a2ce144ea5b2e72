package hotledger;

/**
 * Something to ask of a ledger. Its constructor takes the fields that it needs, and its methods set
 * the others. A call copies the command, so it may be changed or sent again afterwards.
 */
public abstract class Command extends Input {
  Command() {}
}
