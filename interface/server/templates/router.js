// Gradio runs this once, for the header. Whatever the page shows has an address, so Back, reloading and links work.
const field = (id) => document.querySelector(`#${id} :is(textarea, input)`);
const asked = (hash) => new URLSearchParams(hash.slice(1));
const tabOf = (hash) => {
  if (hash === "#file") return "file";
  return ["explore", "search", "node", "kind", "relation"].some((key) => asked(hash).has(key)) ? "explore" : "ask";
};
const last = { ask: "", explore: "#explore", file: "#file" }; // What each tab shows.

function fill(id, text) {
  if (!field(id)) return void setTimeout(fill, 50, id, text); // Gradio builds a tab when it is first opened.
  if (field(id).value === text) return;
  field(id).value = text;
  field(id).dispatchEvent(new Event("input", { bubbles: true }));
}

function openTab() {
  const button = document.querySelector(`[role=tab][data-tab-id=${tabOf(location.hash)}]`);
  if (button?.ariaSelected === "true") return;
  button?.click();
  setTimeout(openTab, 100); // While the page loads, the tabs may not be ready.
}

function follow(again = false) {
  const { hash } = location, tab = tabOf(hash), address = asked(hash), isNew = again || hash !== last[tab];
  last[tab] = hash;
  openTab();
  if (!isNew || tab === "file") return;
  if (tab === "explore") fill("name", address.get("search") ?? "");
  if (address.has("question")) {
    fill("choices", address.get("choices") ?? "");
    fill("question", address.get("question"));
  }
  trigger(tab === "ask" ? "submit" : "select", { address: hash.slice(1) });
}

function go(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  follow(true);
}

function goTo(address) {
  go(`#${new URLSearchParams(address)}`);
}

window.tellapart = {
  follow,
  ask: () => goTo({ question: field("question").value, ...(field("choices").value && { choices: field("choices").value }) }),
  search: () => goTo(field("name").value.trim() ? { search: field("name").value } : { explore: "" }),
};
addEventListener("popstate", () => follow());
addEventListener("click", (event) => {
  const link = event.target.closest?.(".shown a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash);
});
addEventListener("click", (event) => {
  const tab = event.target.closest?.("[role=tab]")?.dataset.tabId;
  if (tab && tab !== tabOf(location.hash)) history.pushState(null, "", last[tab] || "#");
}, true);
addEventListener("submit", (event) => {
  event.preventDefault();
  goTo(new FormData(event.target));
});

// An example's choices belong to its question, so they go when the visitor types another. A button brings them back.
let taken = "";
const offer = (isShown) => document.querySelector("#restore")?.toggleAttribute("hidden", !isShown);
addEventListener("beforeinput", (event) => {
  if (event.target !== field("question")) return;
  const examples = [...document.querySelectorAll("a.example")].map((link) => asked(link.hash));
  const same = (it) => it.get("question") === field("question").value && it.get("choices") === field("choices").value;
  if (!examples.some(same)) return;
  taken = field("choices").value;
  fill("choices", "");
  offer(true);
});
addEventListener("input", (event) => event.target === field("choices") && offer(false));
addEventListener("click", (event) => event.target.id === "restore" && fill("choices", taken));
