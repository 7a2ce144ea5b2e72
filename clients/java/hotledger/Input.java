package hotledger;

/** A command or a leg. */
abstract class Input {
  abstract void writeFields(JsonWriter json);

  /** Returns it as JSON. */
  @Override
  public String toString() {
    return new JsonWriter().value(this).toString();
  }
}
