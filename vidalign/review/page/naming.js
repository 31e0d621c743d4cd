// Asks for a name.
import { byId, html } from "./dom.js";
import { ask } from "./server.js";

// Gives the name, or null; and whether it is for the whole person, which is asked unless `wholePerson` is null.
export async function askName(title, present, wholePerson = null) {
  const dialog = byId("naming");
  byId("naming-title").textContent = title;
  byId("naming-all").hidden = wholePerson === null;
  byId("whole-person").checked = wholePerson;
  byId("name").value = present ?? "";
  dialog.returnValue = "";
  dialog.showModal();
  byId("name").select();
  ask("names").then((names) => byId("names").replaceChildren(...names.map((value) => html("option", { value }))));
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return [(dialog.returnValue && byId("name").value.trim()) || null, byId("whole-person").checked];
}
