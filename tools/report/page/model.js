// Turns the data of report_data.cc into linked objects, and follows nodes through the rewrites.

function rowsOf(columns, makeRow) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, index) => {
    const row = {};
    for (const [name, column] of entries) row[name] = column[index];
    return makeRow(row, index);
  });
}

function addTo(map, key, item) {
  if (map.has(key)) map.get(key).push(item);
  else map.set(key, [item]);
}

// A key names a node as events do. A rewritten function counts as the one that it was made from.
const keyOf = (functionName, name) => `${functionName.replace(/_optimized(_\d+)?$/, "")}\n${name}`;

// Files often list all weights first. This keeps the order topological, but moves each source, with
// the unary ops on it, to just before its first user, so that a run of nodes includes its weights.
function moveSourcesToUsers(nodes) {
  const sources = new Set();
  for (const node of nodes) {
    const { inputs } = node;
    if (inputs.length === 0 || (inputs.length === 1 && sources.has(inputs[0].from)))
      sources.add(node);
  }
  for (const node of [...sources].reverse()) {
    const firstUse = node.users.reduce((first, { to }) => Math.min(first, to.index), Infinity);
    if (node.users.length > 0) node.index = Math.max(node.index, firstUse);
  }
  nodes.sort((a, b) => a.index - b.index).forEach((node, index) => (node.index = index));
}

function readGraph(data, side, id, text) {
  const graph = { id, side, function: data.function ?? "", error: data.error, callers: [] };
  graph.title = data.function ?? "Main graph";
  graph.nodes = rowsOf(data.nodes ?? {}, (node, index) => {
    for (const field of ["name", "op", "device", "cluster", "error"])
      node[field] = text(node[field]);
    for (const field of ["types", "attrs", "callees"]) node[field] = node[field].map(text);
    return Object.assign(node, { graph, index, users: [] });
  });
  for (const node of graph.nodes) {
    const edge = (from, port) => ({ from: graph.nodes[from], to: node, port, control: port < 0 });
    node.inputs = node.inputs.map(([from, port]) => edge(from, port));
    for (const from of node.controls) node.inputs.push(edge(from, -1));
    for (const input of node.inputs) input.from.users.push(input);
  }
  moveSourcesToUsers(graph.nodes);
  return graph;
}

// The keys that a node of `graph` has: its own, and that after each call around it is inlined.
function keyPrefixes(graph) {
  const MOST = 8;
  const inlined = graph.callers
    .filter((caller) => caller.graph.id < graph.id)
    .flatMap((caller) => caller.graph.prefixes.map((prefix) => `${prefix}${caller.name}/`));
  return [keyOf(graph.function, ""), ...inlined].slice(0, MOST);
}

function readSide(data, name, text) {
  const side = { name, flops: data.flops, byKey: new Map() };
  side.graphs = data.graphs.map((graph, id) => readGraph(graph, side, id, text));
  side.nodes = side.graphs.flatMap((graph) => graph.nodes);
  const functions = new Map(side.graphs.map((graph) => [graph.function, graph]));
  for (const node of side.nodes) {
    node.callees = node.callees.map((callee) => functions.get(callee));
    for (const callee of node.callees) callee.callers.push(node);
  }
  for (const graph of side.graphs) {
    graph.prefixes = keyPrefixes(graph);
    for (const node of graph.nodes) {
      node.keys = graph.prefixes.map((prefix) => prefix + node.name);
      for (const key of node.keys) if (!side.byKey.has(key)) side.byKey.set(key, node);
    }
  }
  return side;
}

class Report {
  constructor(data) {
    const text = (place) => data.strings[place];
    this.title = data.title;
    this.passes = data.passes;
    this.rules = new Map(data.rules.map((rule) => [rule.name, rule]));
    this.seconds = new Map(data.seconds);
    this.before = readSide(data.before, "before", text);
    this.after = readSide(data.after, "after", text);
    this.sides = [this.before, this.after];
    this.#readEvents(data.events, text);
    const clustered = this.after.graphs[0].nodes.filter((node) => node.cluster);
    this.clusters = Map.groupBy(clustered, (node) => node.cluster);
  }

  #readEvents(columns, text) {
    this.eventsByKey = new Map();
    this.events = rowsOf(columns, (event, index) => {
      for (const field of ["pass", "rule", "function", "node", "op", "reason"]) {
        event[field] = text(event[field]);
      }
      event.absorbed = event.absorbed.map(text);
      event.results = event.results.map(text);
      for (const name of new Set([event.node, ...event.absorbed, ...event.results])) {
        addTo(this.eventsByKey, keyOf(event.function, name), event);
      }
      // Clustering only labels the nodes.
      return Object.assign(event, { index, rewrote: event.fired && event.pass !== "clustering" });
    });
  }

  otherSide(node) {
    return node.graph.side === this.before ? this.after : this.before;
  }

  eventsOf(node) {
    const events = new Set(node.keys.flatMap((key) => this.eventsByKey.get(key) ?? []));
    return [...events].sort((a, b) => a.index - b.index);
  }

  // The node of the same name on the other side.
  twinOf(node) {
    const { byKey } = this.otherSide(node);
    return node.keys.map((key) => byKey.get(key)).find(Boolean);
  }

  // The twin, or else the nearest node that this one became or came from.
  counterpartOf(node) {
    const MOST_STEPS = 500;
    const other = this.otherSide(node);
    const keys = new Set(node.keys);
    for (const key of keys) {
      if (other.byKey.has(key)) return other.byKey.get(key);
      if (keys.size > MOST_STEPS) continue;
      for (const event of this.eventsByKey.get(key) ?? []) {
        if (!event.rewrote) continue;
        const keysOf = (names) => names.map((name) => keyOf(event.function, name));
        const old = keysOf([event.node, ...event.absorbed]);
        const made = keysOf(event.results);
        const [from, to] = other === this.after ? [old, made] : [made, old];
        if (from.includes(key)) for (const next of to) keys.add(next);
      }
    }
    return undefined;
  }

  // "gone", "new", "changed", or "" for a node that is on both sides and that no rule rewrote.
  statusOf(node) {
    const twin = this.twinOf(node);
    if (!twin) return node.graph.side === this.before ? "gone" : "new";
    const isOwn = (event) => event.rewrote && node.keys.includes(keyOf(event.function, event.node));
    return twin.op !== node.op || this.eventsOf(node).some(isOwn) ? "changed" : "";
  }

  // The node that an event names. One that a rule made and another removed is on neither side.
  find(functionName, name, preferredSide) {
    const key = keyOf(functionName, name);
    return preferredSide.byKey.get(key) ?? this.before.byKey.get(key) ?? this.after.byKey.get(key);
  }
}

// Such as "3 Mul, 2 AddV2".
function describeOps(nodes, most) {
  const byOp = largestFirst(
    Map.groupBy(nodes, (node) => node.op),
    ([, same]) => same.length,
  );
  const parts = byOp.slice(0, most).map(([op, same]) => `${formatCount(same.length)} ${op}`);
  return parts.join(", ") + (byOp.length > most ? ", …" : "");
}
