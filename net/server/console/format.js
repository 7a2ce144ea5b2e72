// Numbers, amounts and times as people read and type them.

export const OUTSIDE = "@outside";

/**
 * @param {Limit | bigint} number
 * @returns {string}
 */
export const grouped = (number) => (number === "none" ? number : BigInt(number).toLocaleString("en"));

/**
 * Writes minor units with the decimals of their asset.
 * @param {Whole | bigint} units
 * @param {Unit | undefined} unit
 * @returns {string}
 */
export function decimal(units, unit) {
  const scale = unit?.scale ?? 0;
  if (scale === 0) return grouped(units);
  const digits = String(units).replace("-", "").padStart(scale + 1, "0");
  return `${BigInt(units) < 0 ? "-" : ""}${grouped(digits.slice(0, -scale))}.${digits.slice(-scale)}`;
}

/**
 * @param {Whole | bigint} units
 * @param {Unit} unit
 * @returns {string}
 */
export const signed = (units, unit) => `${BigInt(units) > 0 ? "+" : ""}${decimal(units, unit)}`;

/**
 * An amount with the name of its asset. `unit` is missing if the token may not read the account.
 * @param {Whole | bigint} units
 * @param {Unit | undefined} unit
 * @returns {string}
 */
export const money = (units, unit) =>
  `${decimal(units, unit)}${unit?.asset === "default" ? "" : ` ${unit?.asset ?? "minor units"}`}`;

/**
 * Reads a typed amount as minor units. It throws if the text could be read in two ways.
 * @param {string} typed
 * @param {Unit | undefined} unit
 * @returns {bigint}
 */
export function parseAmount(typed, unit) {
  const scale = unit?.scale ?? 0;
  const text = trimmed(typed);
  if (text === "0") return 0n;
  const parts = new RegExp(scale === 0 ? "^(\\d+)$" : `^(\\d+)\\.(\\d{1,${scale}})$`).exec(text);
  if (parts) return BigInt(parts[1] + (parts[2] ?? "").padEnd(scale, "0"));
  throw new Error(`"${text}" is not a clear amount. ` + (scale === 0 ? "Type a whole number, with digits only." :
    `Type it with a decimal point and no other mark, such as ${decimal(12n * 10n ** BigInt(scale), unit)}.`));
}

/**
 * Drops the spaces and invisible characters that come along when text is pasted.
 * @param {string} typed
 * @returns {string}
 */
export function trimmed(typed) {
  const characters = [...typed];
  const visible = characters.map((one) => !/[\s\p{Cf}]/u.test(one));
  return characters.slice(visible.indexOf(true), visible.lastIndexOf(true) + 1).join("");
}

/**
 * The names that typed text may stand for. A name may really have spaces around it, so the text as it is comes first.
 * @param {string} typed
 * @returns {string[]}
 */
export const spellings = (typed) => [...new Set([typed, trimmed(typed) || typed])];

/**
 * @param {string} time As the ledger prints it.
 * @returns {string} To the second, in UTC.
 */
export const dateTime = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)}`;

/**
 * @param {string} [time] By default, now.
 * @returns {string}
 */
export const timeOfDay = (time = new Date().toISOString()) => `${time.slice(11, 19)} UTC`;

/**
 * @param {HTMLInputElement} field A date input.
 * @param {number} laterDays
 * @returns {string | undefined} The midnight, in UTC, that many days after the date's start.
 */
export const midnight = (field, laterDays) =>
  (field.value ? new Date(field.valueAsNumber + laterDays * 86_400_000).toISOString() : undefined);

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  const [unit, size] = Object.entries({ day: 86_400, hour: 3600, minute: 60 }).find(([, one]) => seconds >= 2 * one) ?? ["second", 1];
  return (seconds / size).toLocaleString("en", { style: "unit", unit, unitDisplay: "long", maximumFractionDigits: seconds < 1 ? 3 : 1 });
}

/**
 * @param {number} count
 * @returns {string}
 */
export const bytes = (count) => (count < 1e9 ? `${(count / 1e6).toFixed(count < 1e7 ? 1 : 0)} MB` : `${(count / 1e9).toFixed(1)} GB`);

/**
 * @param {Tags | undefined} tags
 * @returns {string}
 */
export const tagList = (tags) => Object.entries(tags ?? {}).map((tag) => tag.join("=")).join(", ");

/**
 * @param {string} text
 * @returns {string}
 */
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;

/**
 * @param {(Whole | bigint)[]} amounts
 * @returns {bigint}
 */
export const total = (amounts) => amounts.map(BigInt).reduce((sum, one) => sum + one, 0n);
