// The side panel: a node's properties and history, the results of a search, or the legend.

const idOfNode = (node) => `${node.graph.side.name}.${node.graph.id}.${node.index}`;
const shortName = (name) => html("span", { class: "short", title: name }, cutStart(name, 32));
const nodeLink = (node, name = node.name) =>
  link({ tab: "graph", node: idOfNode(node) }, shortName(name));
const graphLink = (graph) => link({ tab: "graph", [graph.side.name]: graph.id }, graph.title);
const clusterLink = (name) => link({ tab: "graph", cluster: name }, name);
const code = (text) => html("span", { class: "code" }, text);
const withCode = (text) => text.split("`").map((piece, i) => (i % 2 ? code(piece) : piece));

function nodeWithId(report, id = "") {
  const [sideName, graph, index] = id.split(".");
  return report.sides.find((side) => side.name === sideName)?.graphs[Number(graph)]?.nodes[
    Number(index)
  ];
}

function linksToNames(report, event, names, side, subject) {
  const MOST = 4;
  const links = names.slice(0, MOST).map((name) => {
    if (subject?.keys.includes(keyOf(event.function, name))) return "this node";
    const node = report.find(event.function, name, side);
    return node ? nodeLink(node, name) : shortName(name);
  });
  return [
    joined(links, ", "),
    names.length > MOST && ` and ${formatCount(names.length - MOST)} more`,
  ];
}

// One step in the history of `subject`.
function describeEvent(report, event, subject) {
  const isMembership = event.fired && !event.rewrote;
  const line = (label, names, side) =>
    names.length > 0 &&
    html("div", {}, muted(label), linksToNames(report, event, names, side, subject));
  return html(
    "div",
    { class: event.fired ? "event fired" : "event" },
    link({ tab: "passes", rule: event.rule }, html("b", {}, event.rule)),
    muted(` ${event.fired ? "fired" : "declined"} in ${event.pass}`),
    !isMembership && line("on ", [event.node], report.before),
    isMembership && html("div", {}, `with ${counted(event.results.length - 1, "other node")}`),
    event.reason && html("div", {}, event.reason),
    line("through ", event.absorbed, report.before),
    !isMembership && line("giving ", event.results, report.after),
  );
}

function describeInput({ from, port, control }) {
  if (control) return [nodeLink(from), muted(" control")];
  return [nodeLink(from), port > 0 && `:${port}`, " ", code(from.types[port])];
}

function describeFate(report, node) {
  const counterpart = report.counterpartOf(node);
  const isBefore = node.graph.side === report.before;
  if (!counterpart)
    return isBefore ? "Nothing stands for it after optimization." : "Made by the optimizer.";
  return [isBefore ? "After: " : "Before: ", nodeLink(counterpart), muted(` ${counterpart.op}`)];
}

function describeNode(report, node) {
  const section = (title, items, render) =>
    items.length > 0 && [html("h3", {}, title), list(items, render)];
  const fact = (label, value) => value && html("div", {}, muted(`${label} `), value);
  const seconds = node.graph === report.after.graphs[0] && report.seconds.get(node.name);
  return [
    html("h2", {}, node.name),
    fact("Op", html("b", {}, node.op)),
    fact("In", [graphLink(node.graph), `, ${node.graph.side.name}`]),
    fact("Device", node.device),
    fact("Cluster", node.cluster && clusterLink(node.cluster)),
    fact("FLOPs", node.flops && formatFlops(node.flops)),
    fact("Time", seconds && formatSeconds(seconds)),
    node.error && html("p", { class: "problem" }, node.error),
    html("p", {}, describeFate(report, node)),
    section("Results", node.types, code),
    section("Runs", node.callees, graphLink),
    section("Rules", report.eventsOf(node), (event) => describeEvent(report, event, node)),
    section("Inputs", node.inputs, describeInput),
    section("Users", node.users, ({ to, control }) => [
      nodeLink(to),
      muted(` ${control ? "control" : to.op}`),
    ]),
    section("Attrs", node.attrs, code),
  ];
}

// Every word must be in the node's name or op. Short names come first, and so an exact match.
function describeMatches(report, query) {
  const words = query.toLowerCase().split(/\s+/);
  const matches = (node) => {
    node.searchText ??= `${node.name} ${node.op}`.toLowerCase();
    return words.every((word) => node.searchText.includes(word));
  };
  const found = report.sides.flatMap((side) => side.nodes.filter(matches));
  found.sort((a, b) => a.name.length - b.name.length);
  return [
    html("p", { class: "muted", role: "status" }, `${counted(found.length, "node")} found`),
    list(found, (node) => [nodeLink(node), muted(` ${node.op}, ${node.graph.side.name}`)]),
  ];
}

function describeLegend() {
  const swatch = (kind, mark, text) =>
    html("li", {}, html("span", { class: `swatch ${kind}` }, mark), text);
  const key = (keys, text) => html("li", {}, html("kbd", {}, keys), ` ${text}`);
  return [
    html("p", {}, "Choose a node to see what the rules did to it."),
    html("h3", {}, "Boxes"),
    html(
      "ul",
      {},
      swatch("group", "▸", "A scope, or a part of a large one"),
      swatch("gone", STATUS_MARKS.gone, "Removed or replaced"),
      swatch("new", STATUS_MARKS.new, "Made by a rule"),
      swatch("changed", STATUS_MARKS.changed, "Rewritten under the same name"),
    ),
    note(
      "A stripe marks a cluster, and +3 counts neighbours that are not drawn. Dashed edges are control edges. Dashed boxes lie outside the open scope.",
    ),
    html("h3", {}, "Keys"),
    html(
      "ul",
      {},
      key("/", "Search"),
      key("Tab", "Enter a drawing"),
      key("← ↑ ↓ →", "Move among its boxes"),
      key("Enter", "Choose a node, open a scope"),
      key("Esc", "Close the scope"),
      key("+ − 0", "Zoom in, out, to fit"),
    ),
  ];
}
