// A kb at a glance, and what an operator can do to it.

async function overview(status, place) {
  const { versions } = await call("GET", route(status.name, "versions", { limit: 300 }));
  const worst = status.tables.toSorted((a, b) => b.cost.degradation - a.cost.degradation);
  const names = status.tables.map(({ name }) => name);
  const table = names.includes(place.table) ? place.table : worst[0]?.name;
  const threshold = status.policy.triggers.find(({ trigger }) => trigger === "degradation")?.threshold;
  const total = (field) => status.tables.reduce((sum, table) => sum + table[field], 0);
  const figures = {
    version: status.version,
    "legal variants": status.variants,
    rules: total("rules"),
    exceptions: total("exceptions"),
    "weak updates": status.updates.weak,
    "strong updates": status.updates.strong,
  };
  const figure = ([name, number]) => h("div", {}, h("b", {}, count(number)), name);
  const legend = `Blue is the cost of a query, grey its baseline${
    threshold == null ? "" : ", dashed the policy's threshold"
  }, and a dot a strong update.`;
  return [
    card(null, h("div", { class: "figures" }, Object.entries(figures).map(figure))),
    table &&
      card(
        "Unification cost",
        h("div", { class: "row" }, picker("Table", names, table, (table) => go({ table })), faint(legend)),
        costChart(versions, table, threshold),
      ),
    h("div", { class: "halves" }, policyCard(status), uploadCard),
    card("Tables", tableGrid(worst, threshold)),
  ];
}

function tableGrid(tables, threshold) {
  const row = ({ name, rows, rules, form, clauses, exceptions, cost, induced, revised }) => [
    h("a", { href: address({ tab: "rules", table: name }) }, name),
    count(rows),
    count(rules),
    form === "compact" ? counted(clauses, "clause") : "flat",
    count(exceptions),
    cost.current.toFixed(2),
    h("span", { class: cost.degradation >= threshold && "warn" }, percent(cost.degradation)),
    [revised && "was ", induced.rules > induced.lower_bound ? `at most ${induced.rules - induced.lower_bound} over the minimum` : "proven minimal"],
  ];
  return grid(["Table", ">Rows", ">Rules", ">Program", ">Exceptions", ">Cost", ">Degradation", "Last induction"], tables.map(row));
}

function policyCard({ name, policy, running, failure }) {
  const level = (trigger, number) => {
    if (["degradation", "plan_growth"].includes(trigger)) return percent(number);
    return `${Number(number.toPrecision(4))}${["max_age", "break_even"].includes(trigger) ? " s" : ""}`;
  };
  const row = ({ trigger, now, threshold, examples_left: left, table }) => [
    words(trigger),
    h("meter", { value: now, max: threshold, high: 0.99 * threshold, optimum: 0 }),
    `${level(trigger, now)} of ${level(trigger, threshold)}`,
    left ? `about ${counted(left, "example")} to go${table ? ` in ${table}` : ""}` : "",
  ];
  const post = (path, said) => () => call("POST", route(name, path)).then(() => said);
  const { waiting } = policy;
  return card(
    `Policy: ${policy.name}${policy.paused ? " (paused)" : ""}`,
    policy.triggers.length > 0 ? grid(["Trigger", "", ">Level", ""], policy.triggers.map(row)) : faint("It has no trigger."),
    waiting && h("p", { class: "warn" }, `An update is due by ${words(waiting.trigger)}, and waits: ${words(waiting.reason)}.`),
    running && h("p", {}, `A strong update is ${running.stage}.`),
    failure && h("p", { class: "bad" }, `The last strong update failed: ${failure.detail}`),
    policy.error && h("p", { class: "bad" }, policy.error),
    h(
      "div",
      { class: "row" },
      action("Strong update now", post("strong-update", "The rules were induced afresh.")),
      policy.paused ? action("Resume", post("resume", "The policy runs again.")) : action("Pause", post("pause", "The policy is paused.")),
    ),
  );
}

function told(outcome) {
  if (outcome.held) return `Held as change ${outcome.held}, because ${outcome.reasons.join("; ")}.`;
  const rows = `${counted(outcome.added, "row")} added and ${count(outcome.withdrawn)} withdrawn`;
  const variants = `${counted(outcome.gained, "variant")} gained and ${count(outcome.lost)} lost`;
  const listed = (what, lists) => Object.entries(lists).map(([name, values]) => `${what} ${name}: ${values.slice(0, 20).join(", ")}`);
  const head = outcome.dry_run ? "Dry run" : `Version ${outcome.version}`;
  return [
    outcome.changed ? `${head}: ${rows}, ${variants}.` : "Nothing changes.",
    ...(outcome.examples ? [`${counted(outcome.examples.given, "example")}: ${count(outcome.examples.legal)} legal already.`] : []),
    ...listed("No longer possible for", outcome.impossible),
    ...listed("Possible again for", outcome.possible_again),
    ...(outcome.would_hold ?? []).map((reason) => `It would be held, because ${reason}.`),
    ...outcome.findings.map(({ explanation }) => explanation),
    ...outcome.notes,
  ].join("\n");
}

// Made once, so that a new version does not clear a half-filled form.
const uploadCard = (() => {
  const file = h("input", { type: "file", "aria-label": "Table file" });
  const kind = picker("Action", ["add", "withdraw", "replace", "forbid"], "add", () => {});
  const table = h("input", { placeholder: "Table (by its columns)", "aria-label": "Table name" });
  const send = (dry_run) => async () => {
    const [chosen] = file.files;
    const kb = current?.name ?? prompt("The name of the new kb:");
    if (!chosen || !kb) throw new Error("Choose a file and a kb first.");
    const params = { action: kind.value, file: chosen.name, dry_run };
    if (table.value.trim()) params.table = table.value;
    return told(await call("POST", route(kb, "examples", params), chosen));
  };
  return card(
    "Upload",
    faint("CSV, TSV, xlsx, ods, JSON or JSON Lines. A file is applied whole or not at all."),
    h("div", { class: "row" }, file),
    h("div", { class: "row" }, kind, table),
    h("div", { class: "row" }, action("Dry run", send(true)), action("Apply", send(false))),
  );
})();
