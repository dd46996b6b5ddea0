// The cost of one table over its versions, against its baseline and the policy's threshold.

function costChart(versions, table, threshold) {
  const points = versions
    .map((record) => ({ record, after: record.tables.find(({ name }) => name === table)?.after }))
    .filter(({ after }) => after)
    .reverse();
  if (points.length === 0) return faint("The latest versions did not touch this table.");
  const [width, height, left, bottom] = [1140, 230, 48, 22];
  const limit = ({ baseline }) => Math.max(baseline, 1) * (1 + threshold);
  const top = 1.1 * Math.max(1, ...points.flatMap(({ after }) => [after.cost, threshold == null ? 0 : limit(after)]));
  const [first, last] = [points[0].record.version, versions[0].version + 1];
  const x = (version) => left + ((version - first) / (last - first)) * (width - left - 8);
  const y = (cost) => (height - bottom) * (1 - cost / top);
  const steps = (kind, level) => {
    const path = points.map(({ record, after }) => `H${x(record.version)}V${y(level(after))}`).join("");
    return shape("path", { class: kind, d: `M${left} ${y(level(points[0].after))}${path}H${x(last)}` });
  };
  const level = (cost) => [
    shape("path", { class: "axis", d: `M${left} ${y(cost)}H${x(last)}` }),
    shape("text", { x: left - 6, y: y(cost) + 4, "text-anchor": "end" }, cost.toFixed(top < 10 ? 1 : 0)),
  ];
  const mark = ({ record, after }) =>
    shape(
      "circle",
      { class: "strong", cx: x(record.version), cy: y(after.cost), r: 4.5 },
      shape("title", {}, `Version ${record.version}: strong update by ${words(record.trigger)}`),
    );
  const stride = Math.ceil((last - first) / 12);
  const ticks = Array.from({ length: Math.ceil((last - first) / stride) }, (_, nth) => first + nth * stride);
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `The cost of ${table} by version` },
    [0, 0.3, 0.6, 0.9].map((share) => level(share * top)),
    ticks.map((version) => shape("text", { x: x(version), y: height - 5, "text-anchor": "middle" }, `v${version}`)),
    steps("baseline", ({ baseline }) => baseline),
    threshold != null && steps("threshold", limit),
    steps("cost", ({ cost }) => cost),
    points.filter(({ record }) => record.trigger).map(mark),
  );
}
