// Elements, links, tables and numbers. Strings only ever become text nodes, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// An attribute that is a function listens for the event of its name. Falsy children are left out.
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const muted = (...children) => html("span", { class: "muted" }, children);
const note = (...children) => html("p", { class: "muted" }, children);
const joined = (items, separator) => items.map((item, i) => [i > 0 && separator, item]);

// What is shown lives in the address's fragment, so that Back, reloading and bookmarks work.
const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (route) => `#${new URLSearchParams(route)}`;
const link = (route, ...children) => html("a", { href: addressOf(route) }, children);
const navigate = (route) => (location.hash = addressOf(route));

const PAGE_SIZE = 40;

// Adds a page of items to `container`. Returns the button that adds the next.
function showInPages(container, items, render) {
  let shown = 0;
  const button = html("button", { class: "more", click: () => showPage(4 * PAGE_SIZE) });
  function showPage(size) {
    container.append(...items.slice(shown, shown + size).map(render));
    shown += size;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  }
  showPage(PAGE_SIZE);
  return button;
}

function list(items, render) {
  const element = html("ul");
  return [element, showInPages(element, items, (item) => html("li", {}, render(item)))];
}

// A column has a `title` and a `value` for each row, by which it sorts, and may have `render`.
function table(columns, rows) {
  const holder = html("div");
  const cell = (column, row) =>
    html("td", { class: column.class }, (column.render ?? column.value)(row));
  const headings = columns.map((column) => {
    const button = column.title && html("button", { click: () => sortBy(column) }, column.title);
    return html("th", { class: column.class, scope: "col" }, button);
  });
  const body = html("tbody");
  function show(ordered) {
    body.replaceChildren();
    const render = (row) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      );
    holder.replaceChildren(showInPages(body, ordered, render));
  }
  function sortBy(column) {
    const heading = headings[columns.indexOf(column)];
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (a, b) => (a < b ? -sign : a > b ? sign : 0);
    show(rows.toSorted((a, b) => compare(column.value(a), column.value(b))));
  }
  show(rows);
  return [html("table", {}, html("thead", {}, html("tr", {}, headings)), body), holder];
}

function numberColumn(title, value, format = formatCount) {
  return { title, value, class: "number", render: (row) => format(value(row)) };
}

function barColumn(rows, value) {
  const largest = maxOf(rows, value) || 1;
  const render = (row) =>
    html("div", { class: "bar", style: `width: ${(100 * value(row)) / largest}%` });
  return { value, render, class: "share" };
}

const cutEnd = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const cutStart = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);

const COUNTS = new Intl.NumberFormat("en");
const formatCount = (count) => COUNTS.format(count);
const signOf = (number) => (number > 0 ? "+" : number < 0 ? "−" : "");
const formatChange = (change, format = formatCount) => signOf(change) + format(Math.abs(change));
const formatShare = (share) => `${(100 * (share || 0)).toFixed(1)}%`;
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatSeconds(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return seconds >= 1e-3 ? `${(seconds * 1e3).toFixed(1)} ms` : `${(seconds * 1e6).toFixed(1)} µs`;
}

function formatFlops(flops) {
  if (flops < 1000) return formatCount(flops);
  const power = Math.min(5, Math.floor(Math.log10(flops) / 3));
  return `${Number((flops / 1000 ** power).toPrecision(3))} ${" kMGTP"[power]}`;
}

const sumOf = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
const maxOf = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const largestFirst = (items, value) => [...items].sort((a, b) => value(b) - value(a));
