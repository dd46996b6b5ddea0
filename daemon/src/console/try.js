// Configures the product by clicks. What is impossible is greyed out, and a click on it says why.

const CHIPS = 80;
const trial = { kb: null, choices: new Map(), refused: null };
const trialFilter = h("input", { type: "search", placeholder: "Find an attribute or a value", "aria-label": "Filter", oninput: () => render() });

function choose(choices, refused = null) {
  Object.assign(trial, { choices: new Map(choices), refused });
  render();
}

async function tryTab(status) {
  const domainOf = await attributes(status.name);
  if (trial.kb !== status.name) Object.assign(trial, { kb: status.name, choices: new Map(), refused: null });
  for (const name of trial.choices.keys()) if (!domainOf.has(name)) trial.choices.delete(name);
  const ask = (path, choices, more) => call("POST", route(status.name, path), { choices: Object.fromEntries(choices), ...more });
  const answer = await ask("options", trial.choices, { alternatives: true });
  const wanted = new Map([...trial.choices, ...(trial.refused ? [trial.refused] : [])]);
  const explanation = (trial.refused || answer.count === "0") && (await ask("explain", wanted));
  const isOpen = ({ name, min }) => answer.options[name]?.length > 1 || (min && answer.options[name]?.[0]?.includes(".."));
  const open = [...domainOf.values()].filter(isOpen).length;
  const side = card(
    counted(answer.count, "variant"),
    faint(answer.next ? `${counted(open, "question")} left. The next is ${answer.next}.` : "No question is left."),
    [...trial.choices].map(([name, value]) => h("p", {}, `${name} = `, h("b", {}, value))),
    trial.choices.size > 0 && h("button", { onclick: () => choose([]) }, "Start again"),
    explanation && !explanation.fits && why(explanation, wanted),
  );
  const questions = [...domainOf.values()].map((own) => (own.min ? amountQuestion(own, answer) : question(own.name, own.values, answer)));
  return h("div", { class: "try" }, card(null, h("div", { class: "row" }, trialFilter), questions), h("aside", {}, side));
}

function question(name, domain, answer) {
  const sought = trialFilter.value.toLowerCase();
  const matches = (text) => text.toLowerCase().includes(sought);
  const chosen = trial.choices.get(name);
  const possible = new Set((chosen === undefined ? answer.options[name] : answer.alternatives[name]) ?? []);
  let values = matches(name) ? domain : domain.filter(matches);
  if (values.length > CHIPS) values = values.toSorted((a, b) => (b === chosen) - (a === chosen) || possible.has(b) - possible.has(a));
  const chip = (value) => {
    const others = [...trial.choices].filter(([other]) => other !== name);
    if (value === chosen) return h("button", { class: "chosen", "aria-pressed": "true", onclick: () => choose(others) }, value);
    if (!possible.has(value)) return h("button", { class: "impossible", title: "Why not?", onclick: () => choose(trial.choices, [name, value]) }, value);
    return h("button", { class: possible.size === 1 && "forced", onclick: () => choose([...others, [name, value]]) }, value);
  };
  const more = values.length > CHIPS && faint(`and ${count(values.length - CHIPS)} more; the filter finds them`);
  const kind = name === answer.next ? "question next" : "question";
  return values.length > 0 && h("div", { class: kind, "data-attribute": name }, h("b", {}, name), h("div", {}, values.slice(0, CHIPS).map(chip), more));
}

/** A number or a date on a grid is typed, beside the ranges that are left. */
function amountQuestion({ name, unit }, answer) {
  const chosen = trial.choices.get(name);
  const ranges = (chosen === undefined ? answer.options[name] : answer.alternatives[name]) ?? [];
  const others = [...trial.choices].filter(([other]) => other !== name);
  const onchange = ({ target }) => choose(target.value.trim() ? [...others, [name, target.value]] : others);
  const cause = answer.unknown?.find(({ attribute }) => attribute === name)?.cause;
  const field = h("input", { value: chosen ?? "", "aria-label": name, onchange });
  const answers = h("div", {}, field, faint([ranges.slice(0, CHIPS).join(", "), unit].join(" ")), cause && h("p", { class: "bad" }, prose(cause)));
  const kind = name === answer.next ? "question next" : "question";
  return name.toLowerCase().includes(trialFilter.value.toLowerCase()) && h("div", { class: kind, "data-attribute": name }, h("b", {}, name), answers);
}

function why({ conflict, tables, constraints = [], repairs }, wanted) {
  const said = (names, valueOf) => names.map((name) => `${name} = ${valueOf(name)}`).join(", ");
  const [refused, value] = trial.refused ?? [];
  const repair = (choices) => {
    const changed = [...wanted.keys()].filter((name) => choices[name] !== wanted.get(name));
    const label = `Switch to ${said(changed, (name) => choices[name])}`;
    return h("p", {}, h("button", { onclick: () => choose(Object.entries(choices).filter(([name]) => wanted.has(name))) }, label));
  };
  const verdict = conflict.length > 1 ? "These do not go together" : "No legal variant has";
  return h(
    "div",
    { id: "why" },
    h("p", { class: "bad" }, `${verdict}: ${said(conflict, (name) => wanted.get(name) ?? "as assumed") || "anything"}.`),
    tables.length > 0 && faint(`Ruled out by ${tables.length > 1 ? "the tables" : "the table"} ${tables.join(", ")}.`),
    constraints.map(({ name, formula, message }) => faint(`${name}: ${message ?? formula}`)),
    repairs.filter((choices) => !refused || choices[refused] === value).slice(0, 5).map(repair),
  );
}
