// What needs an operator: held and rejected changes, lint findings, and wrong gold cases.

async function changesTab(status) {
  const { held } = await call("GET", route(status.name, "held"));
  const settle = (id, verdict, said) => () => call("POST", route(status.name, `held/${id}/${verdict}`)).then(() => said);
  const heldRow = ({ held: id, time, cause, source, file, reasons, preview }) => [
    String(id),
    moment(time),
    [cause, "by", source, file].join(" "),
    h("div", { class: "lines" }, prose(reasons.join("\n"))),
    `+${count(preview.gained)} −${count(preview.lost)}`,
    [action("Approve", settle(id, "approve", `Change ${id} is applied.`)), " ", action("Reject", settle(id, "reject", `Change ${id} is dropped.`))],
  ];
  const rejectedRow = ({ time, source, detail }) => [moment(time), source, h("div", { class: "lines" }, prose(detail))];
  return [
    card("Held", held.length > 0 ? grid([">#", "Time", "Change", "Why", ">Variants", ""], held.map(heldRow)) : faint("No change is held.")),
    card(
      "Rejected",
      status.rejected.length > 0
        ? grid(["Time", "Source", "Why"], status.rejected.map(rejectedRow))
        : faint("No change was rejected since the daemon started."),
    ),
  ];
}

async function findingsTab(status) {
  const [{ findings }, evaluation] = await Promise.all([
    call("GET", route(status.name, "lint")),
    status.score && call("GET", route(status.name, "evaluation", { limit: 50 })),
  ]);
  const rates = ["precision", "recall", "specificity", "accuracy", "f1"].filter((name) => evaluation?.[name] != null);
  const wrongRow = ({ row, name, expected, choices, tables }) => [
    String(row),
    expected,
    tables.join(", "),
    name ?? Object.entries(choices).map((pair) => pair.join("=")).join(" "),
  ];
  return [
    card(
      "Gold standard",
      evaluation
        ? [
            h("p", {}, `${counted(evaluation.fp + evaluation.fn, "wrong case")}; `, rates.map((name) => `${name} ${evaluation[name].toFixed(3)}`).join(", ")),
            evaluation.wrong.length > 0 && grid([">Row", "Should be", "Tables", "Case"], evaluation.wrong.map(wrongRow)),
          ]
        : faint("The kb has none. `revisor gold` gives it one."),
    ),
    card(
      `Lint: ${counted(findings.length, "finding")}`,
      findings.length > 0 && grid(["Code", "Explanation"], findings.map(({ code, explanation }) => [code, prose(explanation)])),
    ),
  ];
}
