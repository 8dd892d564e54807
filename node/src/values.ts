// Turning JavaScript's values into the JSON that rules see.

const MAX_DEPTH = 127;
/** Objects that share their parts can be far larger as JSON than they are in memory. */
const MAX_PARTS = 10_000_000;
/** A getter may make a new object with getters each time, so following them has to end. */
const MAX_NESTED_GETTERS = 3;
/** Past the engine's limit on digits, so a rule that reads it follows `on_limit`. */
const NOT_FINITE = "1e999";

/** Unlike `JSON.stringify`, it keeps every digit, and never makes a number or a map vanish. */
export function toJson(root: unknown): string {
  let parts = 0;
  let openGetters = 0;

  function write(value: unknown, depth: number): string {
    if (depth > MAX_DEPTH || ++parts > MAX_PARTS) {
      throw new RangeError(
        `the value passes the limit of ${MAX_DEPTH} levels of nesting or ${MAX_PARTS} values, or holds itself`,
      );
    }
    switch (typeof value) {
      case "undefined":
        return "null";
      case "bigint":
      case "boolean":
        return String(value);
      case "number":
        return Number.isFinite(value) ? String(value) : NOT_FINITE;
      case "string":
        return quote(value);
      case "object":
        return value === null ? "null" : writeObject(value, depth + 1);
      default:
        return quote(`<${typeof value}>`);
    }
  }

  function writeObject(value: object, depth: number): string {
    if (value instanceof Date) {
      return quote(Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString());
    }
    if (value instanceof Uint8Array) return quote(new TextDecoder().decode(value));
    if ("toJSON" in value && typeof value.toJSON === "function")
      return write(value.toJSON(), depth);
    if (value instanceof Error) return quote(String(value));
    if (Array.isArray(value) || value instanceof Set) {
      return `[${Array.from(value, (item) => write(item, depth)).join(",")}]`;
    }
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    const present = entries.filter(([, field]) => field !== undefined);
    const fields = present.map(([key, field]) => `${quote(String(key))}:${write(field, depth)}`);
    if (!(value instanceof Map) && openGetters < MAX_NESTED_GETTERS) {
      fields.push(...gettersOf(value).flatMap((name) => writeGetter(value, name, depth)));
    }
    return `{${fields.join(",")}}`;
  }

  /** A getter that throws gives the tool no value either. */
  function writeGetter(owner: object, name: string, depth: number): string[] {
    openGetters++;
    try {
      const field = Reflect.get(owner, name);
      return field === undefined ? [] : [`${quote(name)}:${write(field, depth)}`];
    } catch {
      return [];
    } finally {
      openGetters--;
    }
  }

  return write(root, 0);
}

/** The getters that an instance has from its classes. A tool reads them as it reads fields. */
function gettersOf(instance: object): string[] {
  const names = new Set<string>();
  let prototype = Object.getPrototypeOf(instance);
  // The last in the chain is `Object.prototype`, of this realm or of another.
  while (prototype && Object.getPrototypeOf(prototype)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (get && !Object.hasOwn(instance, name)) names.add(name);
    }
    prototype = Object.getPrototypeOf(prototype);
  }
  return [...names];
}

/** Half of a surrogate pair, as cutting an emoji leaves, becomes U+FFFD. */
const quote = (text: string) => JSON.stringify(text.toWellFormed());

/** A whole number that a double would round becomes a `bigint`. */
export function fromJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(value) ? BigInt(text) : value;
}

/** A key, and whether it is an index. An index may come from the agent. */
export type Step = [key: unknown, isIndex: boolean];

/** The end of a snapshot path, so that only the record is converted and not the whole state. */
export function follow(state: unknown, path: Step[]): unknown {
  let value = state;
  for (const [key, isIndex] of path) {
    value = child(value, key, isIndex);
    if (value === undefined) {
      if (isIndex) return null;
      throw new TypeError(`the state has no field \`${key}\` there`);
    }
  }
  return value;
}

function child(parent: unknown, key: unknown, isIndex: boolean): unknown {
  if (parent instanceof Map) {
    const name = String(key);
    return parent.get(name) ?? (/^\d+$/.test(name) ? parent.get(Number(name)) : parent.get(key));
  }
  if (typeof parent !== "object" || parent === null || typeof key === "object") return undefined;
  // An index must not reach what an object inherits, such as `constructor`, or an array's `length`.
  const isOwn = Object.prototype.propertyIsEnumerable.call(parent, String(key));
  return isOwn || !isIndex ? Reflect.get(parent, String(key)) : undefined;
}
