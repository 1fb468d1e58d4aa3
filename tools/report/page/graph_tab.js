// The graph before and after, side by side.
//
// The route has the chosen `node`, and may have a `cluster` to show. A side that is named in it, as
// in `before=2.5.1`, shows graph 2 with the groups at places 5 and 1 open. A side that is not shows
// the neighbourhood of the chosen node or of its counterpart.

class Pane {
  constructor(report, side) {
    Object.assign(this, { report, side });
    this.canvas = new Canvas(`arrow-${side.name}`, report, (box) => this.#activate(box));
    this.trail = html("div", { class: "trail" });
    this.chooser = html(
      "select",
      { "aria-label": "Graph or function", change: () => this.#open([this.chooser.value]) },
      side.graphs.map((graph) =>
        html(
          "option",
          { value: graph.id },
          `${cutEnd(graph.title, 60)} (${formatCount(graph.nodes.length)})`,
        ),
      ),
    );
    this.scopes = html("button", { click: () => this.#showScopes() }, "Scopes");
    this.nearby = html("button", { click: () => this.#showNearby() }, "Nearby");
    const zoom = (label, text, click) => html("button", { "aria-label": label, click }, text);
    const toolbar = html(
      "div",
      { class: "toolbar" },
      html("h2", {}, side === report.before ? "Before" : "After"),
      this.chooser,
      this.scopes,
      this.nearby,
      zoom("Zoom out", "−", () => this.canvas.zoom(1 / ZOOM_STEP)),
      zoom("Zoom in", "+", () => this.canvas.zoom(ZOOM_STEP)),
      zoom("Zoom to fit", "Fit", () => this.canvas.fit()),
    );
    const keydown = (event) => event.key === "Escape" && this.#close();
    const attributes = { class: "pane", "aria-label": side.name, keydown };
    this.element = html("section", attributes, toolbar, this.trail, this.canvas.element);
  }

  show(route, chosen) {
    const trailHadFocus = this.trail.contains(document.activeElement);
    this.route = route;
    this.node =
      chosen && (chosen.graph.side === this.side ? chosen : this.report.counterpartOf(chosen));
    const members = this.side === this.report.after && this.report.clusters.get(route.cluster);
    const place = route[this.side.name];
    this.isNearby = Boolean(this.node) && place === undefined && !members;
    if (this.isNearby) this.#drawNeighbourhood();
    else this.#drawGroup((place ?? "0").split(".").map(Number), members);
    this.chooser.value = this.graph.id;
    this.scopes.ariaPressed = !this.isNearby;
    this.nearby.ariaPressed = this.isNearby;
    this.nearby.disabled = !this.node;
    this.canvas.select(this.node);
    if (trailHadFocus) this.canvas.focus();
  }

  #drawNeighbourhood() {
    this.graph = this.node.graph;
    this.trail.replaceChildren(`Around ${cutStart(this.node.name, 56)}`);
    this.#draw(idOfNode(this.node), () => neighbourhoodScene(this.node));
  }

  #drawGroup([graphId, ...path], members) {
    this.graph = this.side.graphs[graphId] ?? this.side.graphs[0];
    const label = members ? this.route.cluster : this.graph.title;
    const root = { label, nodes: members || this.graph.nodes, offset: 0 };
    const groups = groupsAlong(root, path, this.report.rules);
    this.place = [this.graph.id, ...path.slice(0, groups.length - 1)];
    const links = groups.map((group, depth) =>
      link(this.#routeTo(this.place.slice(0, depth + 1)), cutStart(group.label, 30)),
    );
    const size = ` · ${counted(groups.at(-1).nodes.length, "node")}`;
    this.trail.replaceChildren(html("span", {}, joined(links, " › "), size));
    if (root.nodes.length > 0) {
      this.#draw(`${label} ${this.place}`, () => groupScene(groups.at(-1), this.report.rules));
    } else {
      this.drawn = undefined;
      this.canvas.showMessage(this.graph.error ?? "This graph has no nodes.");
    }
  }

  // An unchanged scene keeps its zoom and position.
  #draw(name, makeScene) {
    if (name !== this.drawn) this.canvas.show(makeScene());
    this.drawn = name;
  }

  #routeTo(place) {
    return { ...this.route, [this.side.name]: place.join(".") };
  }

  #routeWithoutCluster() {
    const { cluster, ...rest } = this.route;
    return this.side === this.report.after ? rest : this.route;
  }

  #open(place) {
    navigate({ ...this.#routeWithoutCluster(), [this.side.name]: place.join(".") });
  }

  #activate(box) {
    if (!box.node) {
      navigate(this.#routeTo([...this.place, this.canvas.scene.boxes.indexOf(box)]));
      return;
    }
    // This side stays as it is, and the other follows the node.
    const route = { tab: "graph", node: idOfNode(box.node) };
    if (!this.isNearby && !box.outside) {
      route[this.side.name] = this.place.join(".");
      if (this.route.cluster && this.side === this.report.after) route.cluster = this.route.cluster;
    }
    navigate(route);
  }

  #close() {
    if (this.isNearby) this.#showScopes();
    else if (this.place.length > 1) navigate(this.#routeTo(this.place.slice(0, -1)));
    else this.#open([0]);
  }

  #showScopes() {
    const graph = this.node?.graph ?? this.graph;
    const path = pathTo({ nodes: graph.nodes, offset: 0 }, this.node, this.report.rules);
    this.#open([graph.id, ...path]);
  }

  #showNearby() {
    const { [this.side.name]: place, ...route } = this.#routeWithoutCluster();
    navigate(route);
  }
}

class GraphTab {
  constructor(report) {
    this.report = report;
    this.panes = report.sides.map((side) => new Pane(report, side));
    this.panel = html("div", { tabindex: -1, click: (event) => this.#onPanelClick(event) });
    this.search = html("input", {
      type: "search",
      placeholder: "Search names and ops  ( / )",
      "aria-label": "Search names and ops",
      input: () => this.#fillPanel(this.search.value.trim()),
      keydown: (event) => event.key === "Enter" && this.#onEnter(),
    });
    const panes = this.panes.map((pane) => pane.element);
    this.element = html(
      "div",
      { class: "explorer" },
      panes,
      html("aside", {}, this.search, this.panel),
    );
  }

  // The element must be in the document, as drawings are fitted to their panes.
  show(route) {
    this.chosen = nodeWithId(this.report, route.node);
    for (const pane of this.panes) pane.show(route, this.chosen);
    this.#fillPanel("");
  }

  // An element that leaves the document loses its scroll position.
  forgetDrawings() {
    for (const pane of this.panes) pane.drawn = undefined;
  }

  #fillPanel(query) {
    const hadFocus = this.panel.contains(document.activeElement);
    let contents;
    if (query) contents = describeMatches(this.report, query);
    else contents = this.chosen ? describeNode(this.report, this.chosen) : describeLegend();
    this.query = query;
    this.panel.replaceChildren(html("div", {}, contents));
    this.panel.parentElement.scrollTop = 0;
    if (hadFocus) this.panel.focus({ preventScroll: true });
  }

  // Enter chooses the first match, and then brings the matches back.
  #onEnter() {
    if (this.query) this.panel.querySelector("a")?.click();
    else this.#fillPanel(this.search.value.trim());
  }

  // A link to the node that is already chosen changes no route, but must still end a search.
  #onPanelClick(event) {
    if (event.target.closest("a")?.hash === location.hash) this.#fillPanel("");
  }
}
