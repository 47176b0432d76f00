// The table of locations. Only one page of it is ever in the document, so any size stays quick.

const PAGE = 15;
const figure = (name, title, more) => ({
  title,
  value: (row) => row[name],
  cell: (row) => [FORMATS[name](row[name]), element("small", {}, interval(row, name))],
  kind: "number",
  ...more,
});
const topDriver = (row) => (row.drivers.length ? driverName(row.drivers[0].feature) : null);
const verdict = (row) =>
  isClear(row) ? element("strong", {}, "Clear") : row.q_value === null ? HIDDEN : "Not clear";

// A narrow screen drops the minor columns. Largest values come first, unless `ascending`.
const COLUMNS = [
  figure("rank", "Rank", { ascending: true, kind: "" }),
  { title: "Location", value: (row) => row.location, kind: "name", ascending: true },
  ...(measure === "sdd" ? [figure("sdd", "SDD")] : []),
  figure("sdd_calibrated", "Score", measure === "sdd_calibrated" ? {} : { kind: "number minor" }),
  figure("adjusted_gap", "Adjusted gap", measure === "sdd" ? { kind: "number minor" } : {}),
  {
    title: "Raw gap",
    value: (row) => row.raw_gap,
    cell: (row) => [points(row.raw_gap)],
    kind: "number minor",
  },
  {
    title: "Evidence",
    value: (row) => row.q_value,
    cell: (row) => [verdict(row), element("small", {}, evidence(row))],
    kind: "",
    ascending: true,
  },
  { title: "Rows", value: (row) => row.size, cell: (row) => [count(row.size)], kind: "number minor" },
  {
    title: "Main driver",
    value: topDriver,
    cell: (row) => [element("span", { className: isClear(row) ? "" : "aside" }, topDriver(row))],
    kind: "name minor",
    ascending: true,
  },
];
const FILTERS = { all: () => true, clear: isClear, unranked: (row) => !isRanked(row) };
const collator = new Intl.Collator("en", { numeric: true });
const searchable = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

class LocationTable {
  constructor(onChoose) {
    Object.assign(this, { onChoose, rows: [], chosen: null, column: COLUMNS[0], ascending: true });
    this.headings = COLUMNS.map((column) => {
      const button = element("button", { type: "button", onclick: () => this.sort(column) }, column.title);
      return element("th", { scope: "col", className: column.kind }, button);
    });
    byId("table").tHead.append(element("tr", {}, ...this.headings));
    byId("search").oninput = byId("filter").onchange = () => this.arrange();
    byId("previous").onclick = () => this.turnTo(this.start - PAGE);
    byId("next").onclick = () => this.turnTo(this.start + PAGE);
  }

  fill(rows) {
    this.rows = rows;
    this.arrange();
  }

  mark(chosen) {
    this.chosen = chosen;
    for (const line of byId("table").tBodies[0].rows) {
      line.ariaCurrent = line.row === chosen ? "true" : null;
    }
  }

  sort(column) {
    this.ascending = column === this.column ? !this.ascending : Boolean(column.ascending);
    this.column = column;
    this.arrange();
  }

  arrange() {
    const sought = searchable(byId("search").value.trim());
    this.matches = this.rows
      .filter(FILTERS[byId("filter").value])
      .filter((row) => searchable(row.location).includes(sought))
      .sort((first, second) => this.order(this.column.value(first), this.column.value(second)));
    this.headings.forEach((heading, index) => {
      const direction = this.ascending ? "ascending" : "descending";
      heading.ariaSort = COLUMNS[index] === this.column ? direction : null;
    });
    this.turnTo(0);
  }

  // What is missing comes last, in either direction.
  order(first, second) {
    if (first === null || second === null) return (first === null) - (second === null);
    const difference = typeof first === "string" ? collator.compare(first, second) : first - second;
    return this.ascending ? difference : -difference;
  }

  turnTo(start) {
    this.start = start;
    const total = this.matches.length;
    const end = Math.min(start + PAGE, total);
    byId("table").tBodies[0].replaceChildren(...this.matches.slice(start, end).map((row) => this.line(row)));
    byId("previous").disabled = start === 0;
    byId("next").disabled = end === total;
    say("extent", total ? `${count(start + 1)} to ${count(end)} of ${count(total)}` : "No location matches.");
    this.mark(this.chosen);
  }

  line(row) {
    const name = [
      element("button", { type: "button", onclick: () => this.onChoose(row) }, row.location),
      element("small", {}, isRanked(row) && row.note ? "Has a note" : ""),
    ];
    const cell = (column) => element("td", { className: column.kind }, ...(column.cell?.(row) ?? name));
    if (isRanked(row)) return element("tr", { row }, ...COLUMNS.map(cell));
    const reason = element("td", { colSpan: COLUMNS.length - 2, className: "aside" }, `Not ranked. ${row.note}`);
    return element("tr", { row }, element("td", {}, "–"), cell(COLUMNS[1]), reason);
  }
}
