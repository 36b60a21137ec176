// Talking to `dcss review`.
import { byId } from "dom";
import { showResult } from "main";

const token = new URLSearchParams(location.search).get("token");
let queue = Promise.resolve();

export function say(words, isError = false) {
  Object.assign(byId("status"), { textContent: words, className: isError ? "error" : "" });
}

export async function call(name, body = {}) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`/${name}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
  if (!response) throw new Error("dcss review is not running, so this was not saved. Start it again.");
  const reply = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// One at a time, in the order given. It is confirmed only once it is on disk.
export function change(name, body, doing) {
  say(doing);
  queue = queue.then(async () => {
    try {
      const { words, result, error } = await call(name, body);
      if (result) showResult(result);
      say(error ?? `Saved. ${words}`, Boolean(error));
      return !error;
    } catch (error) {
      say(error.message, true);
      return false;
    }
  });
  return queue;
}
