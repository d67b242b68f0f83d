// Numbers, times and names as text.

const SECONDS = { year: 31557600, month: 2629800, day: 86400, hour: 3600, minute: 60, second: 1 };

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(Math.abs(share) < 0.1 ? 1 : 0)}%`;
export const money = (amount) => amount?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** "PriceRange" and "BOUGHT_WITH" as lower-case words. */
export const words = (name) => name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();

/** Joins the parts that are not empty with dots. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

// Swedish writes dates and times as ISO 8601 does.
export const day = (iso, timeZone) => new Date(iso).toLocaleDateString("sv", { timeZone });
export const dayAndTime = (iso, timeZone) =>
  new Date(iso).toLocaleString("sv", { timeZone, dateStyle: "short", timeStyle: "short" });

export const daysSince = (iso) => (Date.now() - new Date(iso)) / (1000 * SECONDS.day);

/** A past time, such as "3 hours ago". */
export function ago(iso) {
  const seconds = Math.max(1, daysSince(iso) * SECONDS.day);
  const [unit, length] = Object.entries(SECONDS).find(([, length]) => seconds >= length);
  return new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
}
