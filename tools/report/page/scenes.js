// Chooses what a drawing shows. However large the graph, a scene has few boxes.
//
// A box stands for a `node`, or for a group of `nodes`. A group's `offset` is the length of the
// scope that the names of its nodes share.

const MOST_NODES_UNGROUPED = 100;
const MOST_GROUPS = 48;
const MOST_RUNS = 16;
const MOST_OUTSIDERS = 12;
const MOST_NEIGHBOURS = 26;
const MOST_NEIGHBOURS_OF_ONE = 5;

const nodeBox = (node) => ({ node, nodes: [node] });

// The next scope of a name, with its slash. A rewritten node, "scope/Pass/Rule_name", stays in the
// scope that it came from, among its neighbours.
function nextScope(name, offset, rules) {
  const end = name.indexOf("/", offset) + 1;
  if (end === 0) return "";
  const rest = name.slice(end);
  return !rest.includes("/") && rules.has(rest.split("_", 1)[0]) ? "" : name.slice(offset, end);
}

// One box for each scope within the group, and one for each node that is in none.
function splitByScope(group, rules) {
  for (let offset = group.offset; ; ) {
    const scopes = Map.groupBy(group.nodes, (node) => nextScope(node.name, offset, rules) || node);
    if (scopes.size > 1) {
      const boxes = [...scopes].map(([scope, nodes]) =>
        nodes.length === 1
          ? nodeBox(nodes[0])
          : { label: scope, nodes, offset: offset + scope.length },
      );
      return { boxes, offset };
    }
    offset += [...scopes.keys()][0].length;
  }
}

// Traced code often has thousands of nodes in one scope. Runs in the order of execution keep
// together those that work together.
function splitIntoRuns(nodes, offset) {
  const count = Math.min(MOST_RUNS, Math.ceil((2 * nodes.length) / MOST_NODES_UNGROUPED));
  const size = Math.ceil(nodes.length / count);
  return Array.from({ length: Math.ceil(nodes.length / size) }, (_, i) => {
    const run = nodes.slice(i * size, (i + 1) * size);
    return { label: `to ${cutEnd(run.at(-1).name.slice(offset), 14)}`, nodes: run, offset };
  });
}

// Where there are too many scopes, only the large ones get a box of their own.
function boxesOf(group, rules) {
  if (group.nodes.length <= MOST_NODES_UNGROUPED) return group.nodes.map(nodeBox);
  const { boxes, offset } = splitByScope(group, rules);
  if (boxes.length <= MOST_GROUPS) return boxes;
  const least = Math.max(MOST_NODES_UNGROUPED, group.nodes.length / MOST_RUNS);
  const large = boxes.filter((box) => box.nodes.length > least);
  const taken = new Set(large.flatMap((box) => box.nodes));
  const rest = group.nodes.filter((node) => !taken.has(node));
  return [...large, ...splitIntoRuns(rest, offset)];
}

// The groups from `root` down along `path`, which has the place of each among its siblings.
function groupsAlong(root, path, rules) {
  const groups = [root];
  for (const place of path) {
    const next = boxesOf(groups.at(-1), rules)[place];
    if (!next || next.node) break;
    groups.push(next);
  }
  return groups;
}

function pathTo(root, node, rules) {
  const path = [];
  for (let boxes = boxesOf(root, rules); ; boxes = boxesOf(boxes[path.at(-1)], rules)) {
    const place = boxes.findIndex((box) => box.nodes.includes(node));
    if (place < 0 || boxes[place].node) return path;
    path.push(place);
  }
}

// One edge for each pair of boxes. It is a control edge if all that it stands for are.
function edgesBetween(boxes) {
  const placeOf = new Map(boxes.flatMap((box, place) => box.nodes.map((node) => [node, place])));
  const edges = new Map();
  for (const [node, to] of placeOf) {
    for (const input of node.inputs) {
      const from = placeOf.get(input.from);
      if (from === undefined || from === to || (boxes[from].outside && boxes[to].outside)) continue;
      const key = from * boxes.length + to;
      edges.set(key, { from, to, control: input.control && (edges.get(key)?.control ?? true) });
    }
  }
  return [...edges.values()];
}

const neighboursOf = (node) => [...node.inputs.map((e) => e.from), ...node.users.map((e) => e.to)];

// Notes on each node's box how many of its neighbours the scene leaves out.
function sceneOf(boxes) {
  const shown = new Set(boxes.flatMap((box) => box.nodes));
  for (const box of boxes.filter((box) => box.node && !box.outside)) {
    box.hidden = new Set(neighboursOf(box.node).filter((node) => !shown.has(node))).size;
  }
  return { boxes, edges: edgesBetween(boxes) };
}

// The contents of a group, with the nodes that it touches outside if those are few.
function groupScene(group, rules) {
  const inside = new Set(group.nodes);
  const outside = new Set(group.nodes.flatMap(neighboursOf).filter((node) => !inside.has(node)));
  const outsiders = outside.size <= MOST_OUTSIDERS ? [...outside] : [];
  const boxes = boxesOf(group, rules);
  return sceneOf([...boxes, ...outsiders.map((node) => ({ ...nodeBox(node), outside: true }))]);
}

// What a node comes from and what it leads to, nearest first. Only its own control edges count.
function neighbourhoodScene(centre) {
  const shown = new Set([centre]);
  const queue = [
    [centre, "inputs", "from"],
    [centre, "users", "to"],
  ];
  for (const [node, edges, end] of queue) {
    const followed = node[edges].filter((edge) => node === centre || !edge.control);
    const dataFirst = followed.sort((a, b) => a.control - b.control);
    const unseen = new Set(dataFirst.map((edge) => edge[end]).filter((next) => !shown.has(next)));
    for (const next of [...unseen].slice(0, MOST_NEIGHBOURS_OF_ONE)) {
      if (shown.size === MOST_NEIGHBOURS) break;
      shown.add(next);
      queue.push([next, edges, end]);
    }
  }
  return sceneOf([...shown].map(nodeBox));
}
