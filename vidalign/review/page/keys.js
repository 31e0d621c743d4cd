// Makes the commands' buttons and their list, and runs them by their keys.
import { GROUPS, POINTER } from "./commands.js";
import { byId, html } from "./dom.js";
import { on, state } from "./state.js";

const NAMES = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  PageUp: "Page Up",
  PageDown: "Page Down",
};
const commands = GROUPS.flatMap(({ commands: some, ...shared }) =>
  some.map((one) => ({ when: () => true, ...shared, ...one })),
);

function keyOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  // Some keyboards need Shift or AltGr to type a sign or a digit.
  if (/^[^\p{L} ]$/u.test(key) && !metaKey && (!ctrlKey || altKey)) return key;
  const name = NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (isTyping && event.key === "Escape") event.target.blur();
  // A button that was reached with Tab is pressed with Space.
  if (isTyping || document.querySelector("dialog[open]") || (event.key === " " && event.target.matches("button")))
    return;
  const command = commands.find(({ keys, page = state.page }) => page === state.page && keys.includes(keyOf(event)));
  if (!command) return;
  event.preventDefault();
  if (command.when() && (command.repeats || !event.repeat)) command.run();
});
addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());

for (const { button: label, at, keys, does, run, when, pressed } of commands.filter((one) => one.button)) {
  const button = html(
    "button",
    { title: does, onclick: () => run() },
    label,
    html("kbd", {}, keys[0].replace("Delete", "Del")),
  );
  byId(`${at}-buttons`).append(button);
  on("video frame state", () => Object.assign(button, { disabled: !when(), ariaPressed: pressed?.() ?? null }));
}

const section = (title, lines) =>
  html(
    "section",
    {},
    html("h2", {}, title),
    lines.map(([keys, does]) => html("p", {}, html("kbd", {}, keys), does)),
  );
byId("keys").append(
  ...GROUPS.map((group) =>
    section(
      group.title,
      group.commands.map(({ keys, does }) => [keys[0], does]),
    ),
  ),
  section("The pointer", POINTER),
);
byId("keys").onclick = () => byId("keys").close();
