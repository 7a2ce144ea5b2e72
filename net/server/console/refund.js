// Refunds all or part of a payment.

import { confirmWrite } from "./confirmation.js";
import { button, element } from "./dom.js";
import { decimal, money, parseAmount, total } from "./format.js";
import { unitOfLeg } from "./story.js";

/**
 * @param {Session} session
 * @param {Story} story
 * @param {Map<string, Unit>} units
 * @param {() => void} refresh
 * @returns {Content} Nothing unless some of the payment is left, and the token may refund it.
 */
export function refundButton(session, { command, legs, remaining, state }, units, refresh) {
  if (!legs || !remaining || state !== undefined || total(remaining) === 0n || !session.rights.mayRefund(legs)) return false;

  return button("Refund…", () => {
    const parts = legs.map((leg, i) => {
      const [unit, most] = [unitOfLeg(leg, units), BigInt(remaining[i])];
      const value = decimal(most, unit).replaceAll(",", "");
      const input = Object.assign(document.createElement("input"), { value, name: "amount", required: true, inputMode: "decimal" });
      const label = element("label", element("span", "From ", element("b.name", leg.to), " back to ", element("b.name", leg.from),
        `, at most ${money(most, unit)}`), input);
      return { leg, unit, most, input, label };
    });

    /** @returns {Command} */
    function build() {
      const amounts = parts.map(({ unit, most, input }) => {
        const amount = parseAmount(input.value, unit);
        if (amount > most) throw new Error(`Only ${money(most, unit)} is left to refund, which is less than ${money(amount, unit)}.`);
        return amount;
      });
      if (total(amounts) === 0n) throw new Error("Enter an amount above 0.");
      return { op: "refund", of: command.key, amounts: amounts.map(String) };
    }

    confirmWrite(session, {
      verb: "Refund",
      subject: command.key,
      question: ["Refund ", element("span.name", command.key), "?"],
      fields: parts.filter(({ most }) => most > 0n).map(({ label }) => label),
      build,
      describe: ({ amounts = [], accounts }) => [
        ...parts.flatMap(({ leg, unit }, i) => (BigInt(amounts[i]) > 0 ? [`Refunded ${money(amounts[i], unit)} to ${leg.from}.`] : [])),
        ...accounts.flatMap(({ account, lapsed }) =>
          (lapsed ? [`Of that, ${money(lapsed, units.get(account))} lapsed, because it came from a grant that has expired.`] : [])),
      ].join(" "),
      units,
      refresh,
    });
  });
}
