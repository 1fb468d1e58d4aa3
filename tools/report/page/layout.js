// Places a scene's boxes in rows, so that edges run downwards and seldom cross.

const BOX_WIDTH = 156;
const BOX_HEIGHT = 36;
const ROW_PITCH = 62;
const BOX_GAP = 12;
const LANE_WIDTH = 8;
const MARGIN = 24;
const BOXES_PER_SHELF = 3;
const SWEEPS = 6;

// A feeder is a source, or a bare line from one, such as a constant and its Identity. It weighs
// little and follows its users, so that it stands beside a chain of ops and does not bend it.
const weightOf = (slot) => (slot.isFeeder ? 0.02 : 1);
const meanOf = (slots, value) =>
  sumOf(slots, (slot) => weightOf(slot) * value(slot)) / sumOf(slots, weightOf);

// Each box's place in a topological order. Loops, and groups that feed each other, have none: there
// the box whose nodes come earliest goes first.
function orderBoxes(boxes, edges) {
  const middle = (place) => boxes[place].nodes[boxes[place].nodes.length >> 1].index;
  const waiting = new Set([...boxes.keys()].sort((a, b) => middle(a) - middle(b)));
  const inputs = Map.groupBy(edges, (edge) => edge.to);
  const isReady = (place) => !inputs.get(place)?.some((edge) => waiting.has(edge.from));
  const order = [];
  while (waiting.size > 0) {
    const next = [...waiting].find(isReady) ?? [...waiting][0];
    order[next] = boxes.length - waiting.size;
    waiting.delete(next);
  }
  return order;
}

// Moves unconnected pieces down onto shelves, as side by side they could be many screens wide.
function shelvePieces(rows, edges) {
  let pieceOf = [...rows.keys()];
  for (const { from, to } of edges) {
    const [kept, merged] = [pieceOf[from], pieceOf[to]];
    if (kept !== merged) pieceOf = pieceOf.map((piece) => (piece === merged ? kept : piece));
  }
  const pieces = Map.groupBy(rows.keys(), (place) => pieceOf[place]).values();
  let shelf = { top: 0, end: 0, width: 0 };
  for (const piece of largestFirst(pieces, (places) => places.length)) {
    const ownRows = Map.groupBy(piece, (place) => rows[place]);
    const width = maxOf([...ownRows.values()], (places) => places.length);
    if (shelf.width + width > BOXES_PER_SHELF) shelf = { top: shelf.end, end: shelf.end, width: 0 };
    const shift = shelf.top - Math.min(...ownRows.keys());
    for (const place of piece) shelf.end = Math.max(shelf.end, (rows[place] += shift) + 1);
    shelf.width += width;
  }
}

function assignRows(boxes, edges) {
  const order = orderBoxes(boxes, edges);
  const downward = edges.map((edge) => {
    const upward = order[edge.from] > order[edge.to];
    return {
      edge,
      upward,
      top: upward ? edge.to : edge.from,
      bottom: upward ? edge.from : edge.to,
    };
  });
  const rows = boxes.map(() => 0);
  for (const { top, bottom } of downward.toSorted((a, b) => order[a.top] - order[b.top])) {
    rows[bottom] = Math.max(rows[bottom], rows[top] + 1);
  }
  // Constants and the like sink to just above their first user.
  const byTop = Map.groupBy(downward, ({ top }) => top);
  for (const [top, below] of largestFirst(byTop, ([top]) => order[top])) {
    rows[top] = Math.min(...below.map(({ bottom }) => rows[bottom])) - 1;
  }
  shelvePieces(rows, edges);
  return { rows, downward };
}

// An edge takes a narrow slot in each row that it crosses. Edges from one box share theirs.
function makeSlots(boxes, edges) {
  const { rows, downward } = assignRows(boxes, edges);
  const layers = Array.from({ length: maxOf(rows, (row) => row) + 1 }, () => []);
  function addSlot(row, width) {
    const slot = { row, width, x: 0, above: [], below: [] };
    layers[row].push(slot);
    return slot;
  }
  function join(upper, lower) {
    upper.below.push(lower);
    lower.above.push(upper);
    return lower;
  }
  const slots = rows.map((row) => addSlot(row, BOX_WIDTH + BOX_GAP));
  const lanes = slots.map((slot) => [slot]);
  const routes = downward.map(({ edge, upward, top, bottom }) => {
    const lane = lanes[top];
    const length = rows[bottom] - rows[top];
    while (lane.length < length)
      lane.push(join(lane.at(-1), addSlot(rows[top] + lane.length, LANE_WIDTH)));
    return {
      edge,
      upward,
      slots: [...lane.slice(0, length), join(lane[length - 1], slots[bottom])],
    };
  });
  return { layers, slots, routes };
}

// Puts each slot as near to its wish as it can be without overlap: slots that collide move as one
// block, to the mean of their wishes.
function packLayer(layer) {
  const blocks = [];
  let left = 0;
  for (const slot of layer) {
    slot.packed = left + slot.width / 2;
    left += slot.width;
    let block = { slots: [slot], shift: slot.wish - slot.packed };
    while (blocks.length > 0 && blocks.at(-1).shift > block.shift) {
      const slots = [...blocks.pop().slots, ...block.slots];
      block = { slots, shift: meanOf(slots, (member) => member.wish - member.packed) };
    }
    blocks.push(block);
  }
  for (const { slots, shift } of blocks) for (const slot of slots) slot.x = slot.packed + shift;
}

function sweep(layers, neighboursOfSlot, reorder) {
  for (const layer of layers) {
    for (const slot of layer) {
      const neighbours = neighboursOfSlot(slot);
      slot.wish = neighbours.length > 0 ? meanOf(neighbours, (other) => other.x) : slot.x;
    }
    if (reorder) layer.sort((a, b) => a.wish - b.wish);
    packLayer(layer);
  }
}

// Returns the size, the centre of each box, and for each edge its points from top to bottom.
function layOut({ boxes, edges }) {
  const { layers, slots, routes } = makeSlots(boxes, edges);
  const all = layers.flat();
  for (const slot of all) {
    const [first, second] = slot.above;
    slot.isFeeder = !first || (!second && first.isFeeder && first.below.length === 1);
  }
  for (let i = 0; i < SWEEPS; ++i) {
    sweep(layers, (slot) => slot.above, true);
    sweep(layers.toReversed(), (slot) => slot.below, true);
  }
  const leaders = (slot) => (slot.isFeeder && slot.below.length > 0 ? slot.below : slot.above);
  for (let i = 0; i < SWEEPS; ++i) sweep(layers, leaders, false);

  const left = all.reduce((least, slot) => Math.min(least, slot.x - slot.width / 2), Infinity);
  const pointOf = (slot) => ({
    x: Math.round(slot.x - left + MARGIN),
    y: MARGIN + BOX_HEIGHT / 2 + slot.row * ROW_PITCH,
  });
  return {
    width: maxOf(all, (slot) => pointOf(slot).x + slot.width / 2) + MARGIN,
    height: (layers.length - 1) * ROW_PITCH + BOX_HEIGHT + 2 * MARGIN,
    centres: slots.map(pointOf),
    routes: routes.map((route) => ({ ...route, points: route.slots.map(pointOf) })),
  };
}
