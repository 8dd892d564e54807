// What the user and the agent have said, as a program or a framework holds it.

import { sharedStorage } from "./shared-storage.js";

export interface Message {
  role: "user" | "assistant";
  text: string;
  at?: unknown;
}

/** Called only if a gate reads the conversation. It gives `undefined` where that is not known. */
export type Source = () => Iterable<unknown> | undefined;

/** Begins each message that sends an agent back, as in the engine. */
const SEND_BACK_MARK = "[Forestall]";
const ROLES = new Map<unknown, Message["role"]>([
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
]);
const TEXT_BLOCKS: unknown[] = ["text", "input_text", "output_text"];

/**
 * That of the agent whose tool is running. A model writes what an agent inside a tool is told.
 * @internal
 */
export const outerConversation = sharedStorage<Source>("outerConversation");

/**
 * Takes messages in the shapes of OpenAI, Anthropic, LangChain and the Vercel AI SDK, or with `role`
 * and `text`. Those of the system and of tools are left out, as is all that is not text.
 */
export function readMessages(items: Iterable<unknown>): Message[] {
  if (typeof items === "string") {
    throw new TypeError('a conversation is a list, such as `[{ role: "user", text: "Hi" }]`');
  }
  return [...items].flatMap((item) => {
    const kind = field(item, "role") ?? field(item, "type");
    if (kind === undefined) throw new TypeError("a message needs a `role`");
    const role = ROLES.get(kind);
    const text = textOf(field(item, "content") ?? field(item, "parts") ?? field(item, "text"));
    return role && text ? [{ role, text, at: field(item, "at") }] : [];
  });
}

/** Since the user last wrote. */
export function timesSentBack(messages: Message[]): number {
  const fromUser = messages.filter(({ role }) => role === "user");
  return fromUser.length - 1 - fromUser.findLastIndex(({ text }) => !text.includes(SEND_BACK_MARK));
}

export const field = (item: unknown, name: string): unknown =>
  typeof item === "object" && item !== null ? Reflect.get(item, name) : undefined;

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  const isText = (block: unknown) =>
    typeof block === "string" || TEXT_BLOCKS.includes(field(block, "type"));
  return content
    .filter(isText)
    .map((block) => field(block, "text") ?? block)
    .join("\n");
}
