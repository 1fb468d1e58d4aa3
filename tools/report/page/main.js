// Starts the page, and shows the tab that the address names.

const TABS = new Map([
  ["overview", { title: "Overview", render: overviewTab }],
  ["graph", { title: "Graph" }],
  ["passes", { title: "Passes", render: passesTab }],
  ["clusters", { title: "Clusters", render: clustersTab }],
  ["functions", { title: "Functions", render: functionsTab }],
  ["time", { title: "Time", render: timeTab }],
]);

function showRoute(report, graphTab) {
  const route = currentRoute();
  const name = TABS.has(route.tab) ? route.tab : "overview";
  for (const [other, tab] of TABS) tab.link.ariaCurrent = other === name ? "page" : null;
  const content = document.getElementById("content");
  if (name === "graph") {
    if (!graphTab.element.isConnected) content.replaceChildren(graphTab.element);
    TABS.get(name).link.href = addressOf(route);
    graphTab.show(route);
  } else {
    graphTab.forgetDrawings();
    content.replaceChildren(html("div", { class: "sheet" }, TABS.get(name).render(report, route)));
    content.scrollTop = 0;
  }
}

function toggleTheme() {
  const { style } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
}

function start() {
  const report = new Report(JSON.parse(document.getElementById("data").textContent));
  const graphTab = new GraphTab(report);
  if (report.title) document.title = `${report.title} · ${document.title}`;
  document.getElementById("title").textContent = cutStart(report.title, 28);
  for (const [name, tab] of TABS) {
    tab.link = link({ tab: name }, tab.title);
    document.getElementById("tabs").append(tab.link);
  }
  document.getElementById("theme").addEventListener("click", toggleTheme);
  addEventListener("hashchange", () => showRoute(report, graphTab));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === graphTab.search) return;
    event.preventDefault();
    if (!graphTab.element.isConnected) {
      history.pushState(null, "", TABS.get("graph").link.hash);
      showRoute(report, graphTab);
    }
    graphTab.search.focus();
    graphTab.search.select();
  });
  showRoute(report, graphTab);
}

start();
