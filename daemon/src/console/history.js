// The versions, what each changed, and the way back to one.

async function historyTab(status, place) {
  const page = place.before ? { limit: 50, before: place.before } : { limit: 50 };
  const { versions } = await call("GET", route(status.name, "versions", page));
  const rollBack = (version) => async () => {
    if (!confirm(`Make a new version of ${status.name} with the rows of version ${version}?`)) return "";
    return `Version ${(await call("POST", route(status.name, "rollback"), { version })).version} is served.`;
  };
  const row = ({ version, time, cause, trigger, restored, source, file, tables, variants, gained, lost }) => [
    String(version),
    moment(time),
    trigger ? `strong update by ${words(trigger)}` : [cause, restored && ` to ${restored}`],
    [source, file].join(" "),
    tables.length === 1 ? tables[0].name : counted(tables.length, "table"),
    count(variants),
    gained === "0" && lost === "0" ? "" : `+${count(gained)} −${count(lost)}`,
    [
      !trigger && h("button", { onclick: () => go({ diff: version }) }, "Diff"),
      " ",
      version < status.version && action("Roll back", rollBack(version)),
    ],
  ];
  const oldest = versions.at(-1)?.version;
  return [
    place.diff && diffCard(await call("GET", route(status.name, "diff", { to: place.diff }))),
    card(
      "History",
      grid([">Version", "Time", "Cause", "Source", "Tables", ">Variants", ">Change", ""], versions.map(row)),
      h(
        "div",
        { class: "row" },
        place.before && h("button", { onclick: () => go({ before: "" }) }, "Newest"),
        oldest > 1 && h("button", { onclick: () => go({ before: oldest }) }, "Older"),
      ),
    ),
  ];
}

function diffCard({ from, to, gained, lost, schema_changed: schemaChanged, reordered = [], tables, constraints = [], background = [] }) {
  const cell = (values, size) => (size > 1 && values.length === size ? h("span", { class: "faint" }, "any") : condition(values));
  const listed = (columns, sizes, rules) => [
    grid(columns.map((name) => ` ${name}`), rules.slice(0, 50).map((sets) => sets.map((values, column) => cell(values, sizes[column])))),
    rules.length > 50 && faint("`revisor diff` lists them all."),
  ];
  const side = (name, verb, kind, { columns, domain_sizes: sizes, rows, rules, except }) =>
    rules.length > 0 && [
      h("p", { class: kind }, `${name}: ${counted(rows, "row")} ${verb}, in ${counted(rules.length, "rule")}`),
      listed(columns, sizes, rules),
      except && [faint("Except the rows of:"), listed(columns, sizes, except)],
    ];
  const variants = gained === null ? "too hard to count" : `${counted(gained, "variant")} gained, ${count(lost)} lost`;
  return card(
    `From version ${from} to ${to}: ${variants}`,
    schemaChanged && faint("The schema differs."),
    reordered.length > 0 && faint(`The values are in another order for ${reordered.join(", ")}.`),
    background.map(({ name, added, withdrawn }) => faint(`background/${name}: ${counted(added.length, "row")} added, ${count(withdrawn.length)} withdrawn`)),
    constraints.map(({ name, before, after }) => [
      before && h("p", { class: "bad" }, `− ${name}: ${before.formula}`),
      after && h("p", { class: "good" }, `+ ${name}: ${after.formula}`),
    ]),
    tables.map(({ name, added, withdrawn }) => [side(name, "added", "good", added), side(name, "withdrawn", "bad", withdrawn)]),
  );
}
