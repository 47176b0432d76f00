// The list of locations, and one location's sheet. Only a page of the list is ever in the document.

const PAGE = 10;
const collator = new Intl.Collator("en", { numeric: true });

// Letters and digits alone, without accents. Unicode does not take these few apart.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };
const searchable = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}\s]/gu, "").replace(/[øłđðıßæœþ]/g, (letter) => PLAIN[letter]);

// What is missing comes last, in either direction.
function inOrder({ order, texts }, ascending) {
  const way = ascending ? 1 : -1;
  if (!order) return (first, second) => way * collator.compare(inRow(texts, first), inRow(texts, second));
  return (first, second) => !order[first] - !order[second] || way * ((order[first] ?? 0) - (order[second] ?? 0));
}

const rowsOf = (places) => [...Array(places.rows).keys()];
const rowOf = (places, location) => rowsOf(places).findIndex((row) => inRow(places.locations, row) === location);

// The heading of the list's CSV, and then these of its records. A quoted cell may hold a line's end.
function csvOf(places, rows) {
  const [heading, ...records] = pooled(places.csv).match(/(?:"[^"]*"|[^"\r])*\r\n/g);
  return heading + rows.map((row) => records[row]).join("");
}

// Its controls are never replaced or disabled, so that they keep the keyboard's focus.
class LocationList {
  constructor(places, go) {
    this.places = places;
    this.rows = rowsOf(places);
    places.columns.forEach((column) => {
      // A column of numbers starts with the largest.
      const isAscending = () => (column === this.column ? !this.ascending : column.kind !== "number");
      const onclick = () => go({ sort: (isAscending() ? "" : "-") + column.key, page: "" });
      const button = element("button", { type: "button", id: `sort-${column.key}`, onclick }, column.title);
      byId("table").tHead.rows[0].append(element("th", { scope: "col", className: column.kind }, button));
    });
    byId("search").oninput = ({ target }) => go({ search: target.value, page: "" }, "replace");
    byId("filter").onchange = ({ target }) => go({ show: target.value, page: "" });
    byId("unfilter").onclick = () => (byId("search").focus({ preventScroll: true }), go({ show: "", page: "" }));
    for (const [id, step] of [["previous", -1], ["next", 1]]) {
      byId(id).onclick = () => byId(id).ariaDisabled === "true" || go({ page: this.page + step }, "replace");
    }
  }

  show({ search, show, sort, page }) {
    const { columns, filters } = this.places;
    this.column = columns.find(({ key }) => key === sort.replace(/^-/, ""));
    this.ascending = !sort.startsWith("-");
    all("#table th").forEach((heading, index) => {
      heading.ariaSort = columns[index] !== this.column ? null : this.ascending ? "ascending" : "descending";
    });
    const menu = byId("filter");
    menu.selectedIndex = Math.max(0, [...menu.options].findIndex(({ value }) => value === show));
    if (byId("search").value !== search) byId("search").value = search;

    const found = this.find(search);
    this.listed = found.filter((row) => !menu.value || inRow(filters[menu.value], row));
    if (this.column) this.listed.sort(inOrder(this.column, this.ascending));
    const [filter, count, hidden] = [menu.selectedOptions[0].text, this.listed.length, found.length - this.listed.length];
    fill("filtered", menu.value && { filter });
    fill("searched", search.trim() && { search });
    fill("withheld", search.trim() && hidden && { filter, hidden });
    byId("unfilter").parentNode.hidden = byId("withheld").hidden;
    byId("no-match").hidden = found.length > 0 && (count > 0 || !byId("withheld").hidden);
    this.turn(parseInt(page) || 1);
  }

  // A row is found if it has every word, in any order.
  find(search) {
    const words = searchable(search).split(/\s+/).filter(Boolean);
    if (!words.length) return this.rows;
    const { titles, locations } = this.places;
    this.names ??= this.rows.map((row) =>
      [titles, locations].map((names) => searchable(inRow(names, row)).replace(/\s/g, "")).join(" "),
    );
    return this.rows.filter((row) => words.every((word) => this.names[row].includes(word)));
  }

  turn(page) {
    const pages = Math.ceil(this.listed.length / PAGE);
    this.page = Math.max(1, Math.min(page, pages));
    const start = PAGE * (this.page - 1);
    const lines = this.listed.slice(start, start + PAGE).map((row) => this.line(row));
    byId("table").tBodies[0].replaceChildren(...lines);
    byId("previous").ariaDisabled = this.page === 1;
    byId("next").ariaDisabled = this.page >= pages;
    fill("extent", pages && { first: start + 1, last: start + lines.length, count: this.listed.length });
  }

  line(row) {
    const line = element("tr", {}, ...this.places.columns.map((column) => cellOf(column, row)));
    const name = line.querySelector(".name").firstChild;
    const href = `#${new URLSearchParams({ location: inRow(this.places.locations, row) })}`;
    name.replaceWith(element("a", { href }, name.data));
    return line;
  }
}

// `outcomes` are the places of the several results' overview, if this is one result among several.
function showSheet(places, location, outcomes) {
  const row = location ? rowOf(places, location) : 0;
  const part = (name) => inRow(places[name], row);
  say("detail-name", part("titles") || location);
  byId("absent").hidden = row >= 0;
  for (const { id, dataset } of all("#detail [data-says]")) say(id, part(dataset.says));
  showFigures(byId("figures"), places.figures, row);
  if (outcomes) showFigures(byId("outcomes-here"), outcomes.figures.filter(({ kind }) => kind === "verdict"), rowOf(outcomes, location));
  else byId("outcomes-here")?.toggleAttribute("hidden", true);
  if (!byId("whom")) return; // an overview's sheet has no charts
  for (const name of ["curve", "series", "past"]) drawPlot(byId(name), places[name]?.[row]);
  byId("whom").hidden = !part("drivers");
  const items = [...part("drivers")].map(([text, width]) => element("li", {}, text, placed("share", { width })));
  byId("drivers").replaceChildren(...items);
}

function showFigures(figure, columns, row) {
  const lines = columns.filter(({ texts }) => inRow(texts, row)).map((column) => {
    const cell = cellOf(column, row);
    cell.classList.add("number");
    return element("tr", { className: column.kind && `of-${column.kind}` }, element("th", { scope: "row" }, column.title), cell, element("td", { className: "number typical" }, column.typical));
  });
  figure.hidden = !lines.length;
  figure.classList.toggle("alone", !columns.some(({ typical }) => typical));
  figure.querySelector("tbody").replaceChildren(...lines);
}
