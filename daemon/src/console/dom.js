// Builds elements. Users' text only ever becomes a text node.

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const h = (tag, properties, ...children) => fill(document.createElement(tag), properties, children);
const shape = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
const card = (title, ...children) => h("section", {}, title && h("h2", {}, title), children);
const faint = (text) => h("p", { class: "faint" }, prose(text));

/** A title that starts with `>` puts its column to the right. A row may name its `kind`. */
function grid(titles, rows) {
  const align = (column) => ({ class: titles[column].startsWith(">") && "number" });
  const head = titles.map((title, column) => h("th", align(column), title.replace(/^[> ]/, "")));
  const line = (cells) => h("tr", { class: cells.kind }, cells.map((cell, column) => h("td", align(column), cell)));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(line)));
}

/** A message of the daemon, with what it quotes set apart. */
const prose = (text) => text.split(/`([^`]*)`/).map((part, nth) => (nth % 2 ? h("code", {}, part) : part));

function picker(label, names, chosen, onPick) {
  const options = names.map((name) => h("option", { value: name, selected: name === chosen }, name));
  return h("select", { "aria-label": label, onchange: (event) => onPick(event.target.value) }, options);
}

function notify(text, kind) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(...prose(text));
  Object.assign(notice, { className: kind, hidden: !text, onclick: () => notify("") });
}

// The variants that came and went are null where they are too costly to count.
const count = (number) => (number === null ? "?" : BigInt(number).toLocaleString("en"));
const counted = (number, noun) => `${count(number)} ${noun}${String(number) === "1" ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const moment = (time) => new Date(time).toLocaleString("sv");
const words = (code) => code.replaceAll("_", " ");
