// The tabs that are made of tables.

const card = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), children);
const textColumn = (title, value, render) => ({ title, value, render });
const nameColumn = (title, value, render) => ({ title, value, render, class: "name" });
const ruleLink = (rule) => link({ tab: "passes", rule }, rule);
const firedCount = (pass) => sumOf(pass.fired, ([, count]) => count);

// Rows of a name and a number, largest first, with each one's share.
function shareTable(nameTitle, valueTitle, entries, format, renderName = (name) => name) {
  const value = ([, number]) => number;
  const rows = largestFirst(entries, value);
  const total = sumOf(rows, value);
  const columns = [
    nameColumn(
      nameTitle,
      ([name]) => name,
      ([name]) => renderName(name),
    ),
    numberColumn(valueTitle, value, format),
    numberColumn("Share", (row) => value(row) / total, formatShare),
    barColumn(rows, value),
  ];
  return table(columns, rows);
}

// Compares two maps from an op to a number.
function comparisonTable(before, after, format) {
  const ops = [...new Set([...before.keys(), ...after.keys()])];
  const unordered = ops.map((op) => ({
    op,
    before: before.get(op) ?? 0,
    after: after.get(op) ?? 0,
  }));
  const rows = largestFirst(unordered, (row) => Math.max(row.before, row.after));
  const largest = maxOf(rows, (row) => Math.max(row.before, row.after));
  const bar = (kind, value) =>
    html("div", { class: `bar ${kind}`, style: `width: ${(100 * value) / largest}%` });
  const columns = [
    nameColumn("Op", (row) => row.op),
    numberColumn("Before", (row) => row.before, format),
    numberColumn("After", (row) => row.after, format),
    numberColumn(
      "Change",
      (row) => row.after - row.before,
      (change) => formatChange(change, format),
    ),
    { class: "share", render: (row) => [bar("earlier", row.before), bar("later", row.after)] },
  ];
  return table(columns, rows);
}

function sumBy(items, key, value) {
  return new Map([...Map.groupBy(items, key)].map(([name, same]) => [name, sumOf(same, value)]));
}

function formatBound(flops, isPartial) {
  if (!isPartial) return formatFlops(flops);
  return flops > 0 ? `≥ ${formatFlops(flops)}` : "unknown";
}

function totalFlops({ flops }) {
  if (flops.error) return "unknown";
  const known = sumOf(flops.byOp, ([, count]) => count);
  return formatBound(known, flops.partial);
}

function overviewTab(report) {
  const tile = (label, value, detail) =>
    html("div", { class: "card" }, muted(label), html("strong", {}, value), muted(detail));
  const both = (describe) => report.sides.map(describe).join(" → ");
  const opCounts = report.sides.map((side) =>
    sumBy(
      side.nodes,
      (node) => node.op,
      () => 1,
    ),
  );
  const clustered = sumOf([...report.clusters.values()], (nodes) => nodes.length);
  return [
    html(
      "div",
      { class: "tiles" },
      tile(
        "Nodes",
        both((side) => formatCount(side.nodes.length)),
        "with the bodies of functions",
      ),
      tile("FLOPs", both(totalFlops), "estimated, for the whole graph"),
      tile(
        "Optimizer time",
        formatSeconds(sumOf(report.passes, (pass) => pass.seconds)),
        counted(sumOf(report.passes, firedCount), "rewrite"),
      ),
      tile(
        "Clusters",
        formatCount(report.clusters.size),
        `of ${counted(clustered, "node")} in all`,
      ),
    ),
    card("Nodes by op", comparisonTable(...opCounts, formatCount)),
  ];
}

function ruleSheet(report, name) {
  const rule = report.rules.get(name);
  const events = report.events.filter((event) => event.rule === name);
  const namesColumn = (title, namesOf, side) =>
    nameColumn(
      title,
      (event) => namesOf(event)[0] ?? "",
      (event) => linksToNames(report, event, namesOf(event), side),
    );
  const eventCard = (title, fired, lastColumn) => {
    const chosen = events.filter((event) => event.fired === fired);
    const columns = [
      namesColumn("Node", (event) => [event.node], report.before),
      textColumn("Op", (event) => event.op),
      lastColumn,
    ];
    return (
      chosen.length > 0 &&
      card(`${title} ${counted(chosen.length, "time")}`, table(columns, chosen))
    );
  };
  return [
    card(
      name,
      rule && [
        html("p", {}, withCode(rule.summary)),
        note(`Pass: ${rule.pass}. Numerics: ${rule.numerics}.`),
      ],
      link({ tab: "passes" }, "All passes and rules"),
    ),
    report.events.length > 0
      ? [
          eventCard(
            "Fired",
            true,
            namesColumn("Giving", (event) => event.results, report.after),
          ),
          eventCard(
            "Declined",
            false,
            textColumn("Reason", (event) => event.reason),
          ),
        ]
      : note("The optimizer kept no record of single rewrites."),
  ];
}

function rulesTable(report) {
  const fired = sumBy(
    report.passes.flatMap((pass) => pass.fired),
    ([rule]) => rule,
    ([, count]) => count,
  );
  const refusals = report.events.filter((event) => !event.fired);
  const declined = sumBy(
    refusals,
    (event) => event.rule,
    () => 1,
  );
  const summaryOf = (name) => report.rules.get(name)?.summary ?? "";
  const columns = [
    textColumn("Rule", (name) => name, ruleLink),
    numberColumn("Fired", (name) => fired.get(name) ?? 0),
    numberColumn("Declined", (name) => declined.get(name) ?? 0),
    textColumn("Numerics", (name) => report.rules.get(name)?.numerics ?? ""),
    textColumn("What it does", summaryOf, (name) => withCode(summaryOf(name))),
  ];
  const names = new Set([...fired.keys(), ...declined.keys()]);
  return table(
    columns,
    largestFirst(names, (name) => fired.get(name) ?? 0),
  );
}

function passesTab(report, route) {
  if (route.rule !== undefined) return ruleSheet(report, route.rule);
  const describeFired = (pass) =>
    joined(
      largestFirst(pass.fired, ([, count]) => count).map(([rule, count]) => [
        ruleLink(rule),
        muted(`\u00a0×${formatCount(count)}`),
      ]),
      ", ",
    );
  const columns = [
    numberColumn("Step", (pass) => report.passes.indexOf(pass) + 1),
    textColumn("Pass", (pass) => pass.name),
    numberColumn("Time", (pass) => pass.seconds, formatSeconds),
    numberColumn("Change", (pass) => pass.after - pass.before, formatChange),
    numberColumn("Nodes left", (pass) => pass.after),
    { ...barColumn(report.passes, (pass) => pass.after), class: "share narrow" },
    textColumn("Rules that fired", firedCount, describeFired),
  ];
  return [
    card(
      "Passes, in order",
      note("Nodes are those of the main graph, which inlining enlarges."),
      table(columns, report.passes),
    ),
    card("Rules", rulesTable(report)),
  ];
}

function clustersTab(report) {
  const knownFlops = (nodes) => sumOf(nodes, (node) => node.flops ?? 0);
  const columns = [
    textColumn(
      "Cluster",
      ([name]) => name,
      ([name]) => clusterLink(name),
    ),
    numberColumn("Nodes", ([, nodes]) => nodes.length),
    {
      ...numberColumn("FLOPs", ([, nodes]) => knownFlops(nodes)),
      render: ([, nodes]) =>
        formatBound(
          knownFlops(nodes),
          nodes.some((node) => node.flops === null),
        ),
    },
    report.seconds.size > 0 &&
      numberColumn("Time", ([name]) => report.seconds.get(name) ?? 0, formatSeconds),
    nameColumn("Ops", ([, nodes]) => describeOps(nodes, 6)),
  ].filter(Boolean);
  const refusals = report.events.filter((event) => event.pass === "clustering" && !event.fired);
  const reasons = largestFirst(
    Map.groupBy(refusals, (event) => event.reason),
    ([, same]) => same.length,
  );
  const reasonColumns = [
    textColumn("Reason", ([reason]) => reason),
    numberColumn("Nodes", ([, events]) => events.length),
    nameColumn("Ops", ([, events]) => describeOps(events, 3)),
    nameColumn(
      "For example",
      ([, [event]]) => event.node,
      ([, [event]]) => linksToNames(report, event, [event.node], report.after),
    ),
  ];
  const clusters = largestFirst(report.clusters, ([, nodes]) => nodes.length);
  return [
    card(
      "Clusters",
      clusters.length > 0 ? table(columns, clusters) : note("No clusters were formed."),
    ),
    reasons.length > 0 && card("Why nodes stayed out", table(reasonColumns, reasons)),
  ];
}

function functionsTab(report) {
  const columns = [
    nameColumn("Function", (graph) => graph.title, graphLink),
    numberColumn("Nodes", (graph) => graph.nodes.length),
    numberColumn("Callers", (graph) => graph.callers.length),
    nameColumn(
      "First caller",
      (graph) => graph.callers[0]?.name,
      (graph) => graph.callers[0] && nodeLink(graph.callers[0]),
    ),
    nameColumn("Ops", (graph) => graph.error ?? describeOps(graph.nodes, 3)),
  ];
  return report.sides.map((side) => {
    const bodies = side.graphs.slice(1);
    return card(
      `Functions ${side.name}`,
      bodies.length > 0 ? table(columns, bodies) : note("No node runs a function."),
    );
  });
}

function runTimeCards(report) {
  if (report.seconds.size === 0) return [];
  const nodeNamed = (name) => report.after.byKey.get(keyOf("", name));
  const opOf = ([name]) =>
    report.clusters.has(name) ? "(clusters)" : (nodeNamed(name)?.op ?? "(other)");
  const renderName = (name) => {
    if (report.clusters.has(name)) return clusterLink(name);
    return nodeNamed(name) ? nodeLink(nodeNamed(name)) : name;
  };
  const byOp = sumBy([...report.seconds], opOf, ([, seconds]) => seconds);
  return [
    card("Measured run time by op", shareTable("Op", "Time", byOp, formatSeconds)),
    card(
      "Measured run time by step",
      shareTable("Node or cluster", "Time", report.seconds, formatSeconds, renderName),
    ),
  ];
}

function flopsCard(report) {
  const caveats = report.sides.map(({ name, flops }) => {
    if (flops.error) return note(`There is no estimate ${name} optimization: ${flops.error}`);
    return (
      flops.partial &&
      note(`Some sizes are unknown ${name} optimization, so those counts are lower bounds.`)
    );
  });
  const byOp = report.sides.map((side) => new Map(side.flops.byOp));
  const scope = note("A multiply-add counts as two. Each branch and each loop's body counts once.");
  const isKnown = byOp.some((counts) => counts.size > 0);
  return card(
    "Estimated FLOPs by op",
    scope,
    caveats,
    isKnown && comparisonTable(...byOp, formatFlops),
  );
}

function timeTab(report) {
  const byPass = sumBy(
    report.passes,
    (pass) => pass.name,
    (pass) => pass.seconds,
  );
  return [
    card("Optimizer time by pass", shareTable("Pass", "Time", byPass, formatSeconds)),
    runTimeCards(report),
    flopsCard(report),
  ];
}
