// What the user has removed stays here until it is deleted for good.
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import { $, button, element, redraw } from "./elements.js";
import { counted, number, say } from "./notices.js";

export function remove(store, ids, label) {
  // Those removed together are restored together.
  database.change(ids.map((id) => [store, id, { removed: { at: Date.now(), label, with: ids[0] } }]));
  say(`Removed ${label}.`, { action: ["Restore", () => restore({ store, ids, label })] });
}

function restore({ store, ids, label }) {
  database.change(ids.filter((id) => database.get(store, id)).map((id) => [store, id, { removed: null }]));
  if (store === "conversations" && database.get(store, ids[0])) conversations.open(ids[0]);
  say(`Restored ${label}.`);
}

function deleteForGood(groups) {
  const what = groups.length === 1 ? groups[0].label : counted(groups.length, "removed item");
  if (!confirm(`Delete ${what} for good? This cannot be undone.`)) return;
  const deleting = (store, id) =>
    store === "conversations"
      ? conversations.deleting(id)
      : ["documents", "texts", "files", "drafts"].map((each) => [each, id, null]);
  database
    .change(groups.flatMap(({ store, ids }) => ids.flatMap((id) => deleting(store, id))))
    .then(() => database.refusal() && database.storeAgain());
  say(`Deleted ${what} for good.`);
}

function removedGroups() {
  const groups = new Map();
  for (const store of ["conversations", "documents"]) {
    for (const { id, removed } of database.all(store).filter((record) => record.removed)) {
      if (!groups.has(removed.with)) groups.set(removed.with, { store, ids: [], ...removed });
      groups.get(removed.with).ids.push(id);
    }
  }
  return [...groups.values()].sort((a, b) => b.at - a.at);
}

export function draw() {
  const groups = removedGroups();
  const row = (group) =>
    element(
      "li",
      "",
      element("span", "name", group.label),
      button(`${group.with} restore`, "Restore", () => restore(group), { "aria-label": `Restore ${group.label}` }),
      button(`${group.with} delete`, "✕", () => deleteForGood([group]), {
        className: "icon",
        title: "Delete for good",
        "aria-label": `Delete ${group.label} for good`,
      }),
    );
  const all = element(
    "li",
    "",
    button("all", "Delete all for good", () => deleteForGood(groups)),
  );
  redraw($("removed").querySelector("ul"), groups, () => [...groups.map(row), groups.length > 1 && all], $("filter"));
  $("removed").querySelector("summary").textContent = `Removed (${number(groups.length)})`;
  $("removed").hidden = !groups.length;
}
