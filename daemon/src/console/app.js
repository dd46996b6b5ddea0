// Shows the tab that the address names, and follows the kb by long poll.

const TABS = {
  overview: ["Overview", overview],
  rules: ["Rules", rulesTab],
  history: ["History", historyTab],
  changes: ["Held and rejected", changesTab],
  findings: ["Findings", findingsTab],
  try: ["Try it", tryTab],
};
let current = null;
let renders = 0;
let polling = new AbortController();

const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (changes) => `#${new URLSearchParams({ ...here(), ...changes })}`;
const go = (changes) => location.assign(address(changes));
const replace = (id, ...children) => document.getElementById(id).replaceChildren(...h("div", {}, children).childNodes);

async function render() {
  const [place, turn] = [here(), ++renders];
  const tab = Object.hasOwn(TABS, place.tab) ? place.tab : "overview";
  const link = ([name, [title]]) => {
    const held = name === "changes" && current.held > 0 && h("b", { class: "warn" }, ` ${current.held}`);
    return h("a", { href: `#${new URLSearchParams({ kb: current.name, tab: name })}`, "aria-current": String(name === tab) }, title, held);
  };
  replace("tabs", current && Object.entries(TABS).map(link));
  const welcome = [card("There is no kb yet", faint("Upload a table file, or drop one in a folder of the inbox.")), uploadCard];
  const failed = (error) => card(null, h("p", { class: "bad" }, error.message));
  const focused = document.activeElement;
  const view = current ? await TABS[tab][1](current, place).catch(failed) : welcome;
  if (turn !== renders) return;
  replace("view", view);
  if (focused.isConnected) focused.focus();
}

async function refresh() {
  polling.abort();
  const { signal } = (polling = new AbortController());
  try {
    const { kbs, damaged, store_error: storeError } = await call("GET", "", undefined, signal);
    current = kbs.find(({ name }) => name === here().kb) ?? kbs[0] ?? null;
    replace("kbs", kbs.map(({ name }) => h("option", { value: name, selected: name === current.name }, name)));
    if (storeError || damaged.length > 0) notify([storeError ?? [], damaged].flat().join("\n"), "bad");
    await render();
  } catch (error) {
    if (signal.aborted) return;
    replace("view", card(null, h("p", { class: "bad" }, error.message)));
    return void setTimeout(() => signal.aborted || refresh(), 3000);
  }
  follow(signal);
}

async function follow(signal) {
  const gist = ({ version, epoch, held, rejected, running, failure, policy }) =>
    JSON.stringify([version, epoch, held, rejected[0], running?.stage, failure, policy.paused, policy.waiting?.reason]);
  while (!signal.aborted) {
    // A stream of changes must not redraw the page under the pointer all the time.
    await new Promise((resume) => setTimeout(resume, 1000));
    const poll = current && call("GET", route(current.name, "", { after: current.version, wait: "4s" }), undefined, signal);
    const status = await poll?.catch(() => null);
    if (signal.aborted) return;
    if (!status) return refresh();
    const hasChanged = gist(status) !== gist(current);
    current = status;
    if (hasChanged) await render();
  }
}

tokenField.value = sessionStorage.getItem("token") ?? "";
tokenField.onchange = () => {
  sessionStorage.setItem("token", tokenField.value);
  notify("");
  refresh();
};
document.getElementById("kbs").onchange = (event) => location.assign(`#${new URLSearchParams({ kb: event.target.value })}`);
addEventListener("hashchange", refresh);
refresh();
