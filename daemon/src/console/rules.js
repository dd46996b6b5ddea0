// The rules of one table, in the order in which they are tried.

const RULES_ON_A_PAGE = 200;

function condition(values, { values: domain, groups = {} } = {}) {
  const [group] = Object.entries(groups).find(([, own]) => values.length > 1 && `${own.values}` === `${values}`) ?? [];
  if (domain?.length > 1 && `${values}` === `${domain}`) return h("span", { class: "faint" }, "any");
  if (group) return group;
  const held = new Set(values);
  const others = domain?.length >= values.length && domain.length < 2 * values.length - 4 && domain.filter((value) => !held.has(value));
  const listed = others || values;
  const more = listed.length > 40 && h("span", { class: "faint" }, ` and ${count(listed.length - 40)} more`);
  return [others && h("span", { class: "faint" }, "any but "), listed.slice(0, 40).join(" | "), more];
}

async function rulesTab(status, place) {
  const names = status.tables.map(({ name }) => name);
  const table = names.includes(place.table) ? place.table : names[0];
  const formulas = status.constraints > 0 && (await constraintsCard(status.name));
  if (!table) return formulas || card("Rules", faint("The kb has no table."));
  const [answer, domainOf] = await Promise.all([
    call("GET", route(status.name, "rules", { format: "json", table })),
    attributes(status.name),
  ]);
  const { columns, exceptions, rules } = answer.tables[0] ?? answer.forbidden?.[0] ?? answer.exceptions[0];
  const all = [...exceptions, ...rules];
  const from = Math.min(Number(place.from) || 0, Math.max(all.length - 1, 0));
  const row = (sets, nth) => {
    const isException = from + nth < exceptions.length;
    const cells = sets.map((values, column) => condition(values, domainOf.get(columns[column])));
    const mark = isException && h("span", { class: "warn" }, "exception");
    return Object.assign([String(from + nth + 1), mark, ...cells], { kind: isException && "exception" });
  };
  const turn = (label, to) => to >= 0 && to < all.length && h("button", { onclick: () => go({ from: to }) }, label);
  const listing = card(
    "Rules",
    h(
      "div",
      { class: "row" },
      picker("Table", names, table, (table) => go({ table, from: 0 })),
      faint(`${counted(exceptions.length, "exception")} in front of ${counted(rules.length, "rule")}`),
      turn("Earlier", from - RULES_ON_A_PAGE),
      turn("Later", from + RULES_ON_A_PAGE),
    ),
    grid([">#", "", ...columns.map((name) => ` ${name}`)], all.slice(from, from + RULES_ON_A_PAGE).map(row)),
  );
  const { invented } = status.tables.find(({ name }) => name === table);
  return [listing, relationsCard("Invented relations", invented, "clauses"), relationsCard("Background", status.background, "rows"), formulas];
}

function relationsCard(title, relations = [], size) {
  const row = (own) => [own.name, own.columns.join(", "), count(own[size])];
  return relations.length > 0 && card(title, grid(["Name", "Columns", size === "rows" ? ">Rows" : ">Clauses"], relations.map(row)));
}

async function constraintsCard(kb) {
  const { constraints } = await call("GET", route(kb, "rules", { format: "json" }));
  const row = ([name, { formula, message }]) => [name, h("code", {}, formula), message ?? ""];
  return card("Constraints", grid(["Name", "Formula", "Message"], Object.entries(constraints ?? {}).slice(0, 1000).map(row)));
}
