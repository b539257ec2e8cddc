// Numbers, times and names as people read them.

const inUnit = (unit, value, maximumFractionDigits = 0) =>
  value.toLocaleString("en", { style: "unit", unit, maximumFractionDigits });

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/** Rounded down, so that 100% is never claimed for less. */
export const percent = (share) => `${Math.floor(share * 100 + 1e-6)}%`;

export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const facts = (...parts) => parts.filter(Boolean).join(" · ");

export const jobName = (job) => job.name ?? `Job of ${when(job.created_at)}`;

export function duration(seconds) {
  if (seconds < 90) return inUnit("second", Math.ceil(seconds));
  return seconds < 90 * 60 ? inUnit("minute", seconds / 60) : inUnit("hour", seconds / 3600, 1);
}

export function bytes(size) {
  if (size < 1e6) return inUnit("kilobyte", size / 1e3);
  return size < 1e9 ? inUnit("megabyte", size / 1e6, 1) : inUnit("gigabyte", size / 1e9, 1);
}
