// Draws a scene, and lets mouse and keyboard move about in it.

const STATUS_MARKS = { gone: "−", new: "+", changed: "~" };
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.3;
const LEAST_FIRST_SCALE = 0.85; // A wider drawing scrolls, so that its text can be read.
const LEAST_DRAG = 5;

// Steps of the golden angle give far-apart hues to clusters with near numbers.
const clusterColour = (name) =>
  `hsl(${(Number(name.match(/\d*$/)[0]) * 137.5 + 270) % 360} 60% 55%)`;

function drawEdge({ edge, upward, points }, markerId) {
  const half = BOX_HEIGHT / 2;
  let path = `M${points[0].x} ${points[0].y + half}`;
  for (let i = 1; i < points.length; ++i) {
    const [from, to] = [points[i - 1], points[i]];
    const middle = (from.y + to.y) / 2;
    path += `C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${to.y - half - 4}`;
    path += `V${i + 1 < points.length ? to.y + half : to.y - half}`;
  }
  return svg("path", {
    d: path,
    class: edge.control ? "edge control" : "edge",
    [upward ? "marker-start" : "marker-end"]: `url(#${markerId})`,
  });
}

function drawArrowhead(id) {
  const size = { markerWidth: 6, markerHeight: 6, markerUnits: "userSpaceOnUse" };
  const attributes = { id, refX: 6, refY: 3, orient: "auto-start-reverse", ...size };
  return svg("marker", attributes, svg("path", { d: "M0 0L6 3L0 6z" }));
}

function wordsOfBox({ node, nodes, label, hidden }, status) {
  if (!node) {
    const caption = counted(nodes.length, "node");
    return {
      heading: `▸ ${cutStart(label, 17)}`,
      caption,
      full: `${label}: ${describeOps(nodes, 5)}`,
    };
  }
  const mark = status ? `${STATUS_MARKS[status]} ` : "";
  const more = hidden > 0 ? ` +${hidden}` : "";
  return {
    heading: cutEnd(mark + node.op, 19),
    caption: cutStart(node.name, 23 - more.length) + more,
    full: [node.name, node.op, ...node.types.slice(0, 3), status, node.cluster]
      .filter(Boolean)
      .join(", "),
  };
}

function drawBox(box, centre, status) {
  const { heading, caption, full } = wordsOfBox(box, status);
  const cluster = box.node?.cluster;
  return svg(
    "g",
    {
      class: `box ${box.node ? status : "group"} ${box.outside ? "outside" : ""}`,
      transform: `translate(${centre.x - BOX_WIDTH / 2} ${centre.y - BOX_HEIGHT / 2})`,
      role: "button",
      tabindex: -1,
    },
    svg("title", {}, full),
    svg("rect", { class: "frame", width: BOX_WIDTH, height: BOX_HEIGHT, rx: 5 }),
    cluster &&
      svg("rect", {
        x: 2,
        y: 3,
        width: 4,
        height: BOX_HEIGHT - 6,
        rx: 2,
        fill: clusterColour(cluster),
      }),
    svg("text", { x: 10, y: 15 }, heading),
    svg("text", { x: 10, y: 29, class: "caption" }, caption),
  );
}

class Canvas {
  // `activate` hears of the box that is clicked.
  constructor(id, report, activate) {
    Object.assign(this, { id, report, activate, scale: 1, dragged: 0 });
    this.element = html("div", {
      class: "canvas",
      keydown: (event) => this.#onKey(event),
      pointerdown: () => (this.dragged = 0),
      pointermove: (event) => this.#onDrag(event),
    });
    this.element.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
  }

  showMessage(text) {
    this.layout = undefined;
    this.element.replaceChildren(note(text));
  }

  show(scene) {
    const hadFocus = this.element.contains(document.activeElement);
    this.scene = scene;
    this.layout = layOut(scene);
    const { width, height, centres, routes } = this.layout;
    this.edges = routes.map((route) => drawEdge(route, this.id));
    this.boxes = scene.boxes.map((box, place) => {
      const element = drawBox(box, centres[place], box.node && this.report.statusOf(box.node));
      const click = () => this.dragged < LEAST_DRAG && this.activate(box);
      return fill(element, { click, pointerenter: () => this.#light(place) }, []);
    });
    const attributes = {
      viewBox: `0 0 ${width} ${height}`,
      pointerleave: () => this.#light(this.current),
    };
    this.picture = svg("svg", attributes, drawArrowhead(this.id), this.edges, this.boxes);
    this.element.replaceChildren(this.picture);
    this.#setScale(Math.max(LEAST_FIRST_SCALE, Math.min(1, this.element.clientWidth / width)));
    const topmost = centres.reduce((best, centre, i) => (centre.y < centres[best].y ? i : best), 0);
    this.#centreOn(topmost);
    this.#moveTo(topmost, hadFocus);
  }

  select(node) {
    if (!this.layout) return;
    const place = this.scene.boxes.findIndex((box) => box.nodes.includes(node));
    this.boxes.forEach((box, i) => box.classList.toggle("selected", i === place));
    if (place >= 0) this.#moveTo(place, this.element.contains(document.activeElement));
  }

  focus() {
    if (this.layout) this.#moveTo(this.current, true);
  }

  zoom(factor) {
    if (!this.layout) return;
    const view = this.element;
    const x = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const y = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    this.#setScale(Math.max(0.03, Math.min(3, this.scale * factor)));
    view.scrollTo(
      x * view.scrollWidth - view.clientWidth / 2,
      y * view.scrollHeight - view.clientHeight / 2,
    );
  }

  fit() {
    if (!this.layout) return;
    const { width, height } = this.layout;
    this.#setScale(
      Math.min(1, this.element.clientWidth / width, this.element.clientHeight / height),
    );
  }

  #setScale(scale) {
    this.scale = scale;
    const size = (length) => Math.floor(length * scale);
    fill(this.picture, { width: size(this.layout.width), height: size(this.layout.height) }, []);
  }

  #centreOn(place) {
    const { x, y } = this.layout.centres[place];
    const view = this.element;
    view.scrollTo(x * this.scale - view.clientWidth / 2, y * this.scale - view.clientHeight / 2);
  }

  // One box at a time is a tab stop.
  #moveTo(place, takeFocus) {
    this.current = place;
    this.boxes.forEach((box, i) => box.setAttribute("tabindex", i === place ? 0 : -1));
    this.#light(place);
    const box = this.boxes[place].getBoundingClientRect();
    const view = this.element.getBoundingClientRect();
    const isInView =
      box.left > view.left &&
      box.right < view.right &&
      box.top > view.top &&
      box.bottom < view.bottom;
    if (!isInView) this.#centreOn(place);
    if (takeFocus) this.boxes[place].focus({ preventScroll: true });
  }

  #light(place) {
    this.layout.routes.forEach(({ edge }, i) =>
      this.edges[i].classList.toggle("lit", edge.from === place || edge.to === place),
    );
  }

  // Up and down go to the nearest box of the next row; left and right stay in the row.
  #step([right, down]) {
    const { centres } = this.layout;
    const from = centres[this.current];
    const isAhead = ({ x, y }) =>
      down ? (y - from.y) * down > 0 : y === from.y && (x - from.x) * right > 0;
    const nearness = ({ x, y }) => -Math.abs(x - from.x) - Math.abs(y - from.y) * this.layout.width;
    const [next] = largestFirst(centres.filter(isAhead), nearness);
    if (next) this.#moveTo(centres.indexOf(next), true);
  }

  #onKey(event) {
    if (!this.layout || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROW_KEYS) this.#step(ARROW_KEYS[event.key]);
    else if (event.key === "Enter" || event.key === " ")
      this.activate(this.scene.boxes[this.current]);
    else if (event.key === "+" || event.key === "=") this.zoom(ZOOM_STEP);
    else if (event.key === "-") this.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #onDrag(event) {
    if (event.buttons !== 1 || event.pointerType !== "mouse") return;
    this.dragged += Math.hypot(event.movementX, event.movementY);
    this.element.scrollBy(-event.movementX, -event.movementY);
  }

  #onWheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoom(ZOOM_STEP ** -Math.sign(event.deltaY));
  }
}
