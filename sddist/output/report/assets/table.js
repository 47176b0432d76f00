// The table of locations. Only one page of it is ever in the document, so any size stays quick.

const PAGE = 15;
const small = (text) => element("small", {}, text);
const measured = (name, title, more) => ({
  key: name,
  title,
  value: (row) => row[name],
  cell: (row) => [row[name] === null && !row.hidden ? "–" : figure(name, row[name]), small(interval(row, name))],
  kind: [data.score, data.signed].includes(name) ? "number" : "number minor",
  ...more,
});
const topDriver = (row) => (row.drivers.length ? driverName(row.drivers[0].feature) : null);
const verdict = (row) => (row.clear ? element("strong", {}, "Clear") : row.hidden ? words.hidden : words.unclear);
const hasAny = (name) => data.groups.some(({ columns }) => columns[name].some((value) => value !== null));

// A narrow screen drops the minor columns. Largest values come first, unless `ascending`.
const COLUMNS = [
  measured("rank", "Rank", { ascending: true, kind: "" }),
  { key: "location", title: "Location", value: (row) => row.name, kind: "name", ascending: true },
  hasAny("grade") && {
    key: "grade",
    title: "Grade",
    value: (row) => row.grade,
    cell: (row) => [count(row.grade)],
    kind: "number minor",
    ascending: true,
  },
  data.score === "sdd" && measured("sdd", "SDD"),
  measured("sdd_calibrated", "Score"),
  hasAny("odds_ratio_shrunk") && measured("odds_ratio_shrunk", "Odds ratio"),
  measured("adjusted_gap", "Adjusted gap"),
  {
    key: "evidence",
    title: "Evidence",
    value: (row) => row.evidence,
    cell: (row) => [verdict(row), small(row.evidence_text)],
    kind: "",
    ascending: true,
  },
  hasAny("odds_ratio_shrunk") && {
    key: "versus_typical",
    title: "Against typical",
    value: (row) => row.versus_typical || null,
    cell: (row) => [element(isUnlike(row) ? "strong" : "span", {}, row.versus_typical || words.hidden)],
    kind: "minor",
    ascending: true,
  },
  { key: "rows", title: "Rows", value: (row) => row.size, cell: (row) => [count(row.size)], kind: "number minor" },
  {
    key: "driver",
    title: "Main driver",
    value: topDriver,
    cell: (row) => [element("span", { className: row.clear ? "" : "aside" }, topDriver(row) ?? "")],
    kind: "name minor",
    ascending: true,
  },
].filter(Boolean);
const FILTERS = new Map(Object.entries({
  clear: (row) => row.clear,
  unlike: isUnlike,
  hidden: (row) => row.ranked && row.hidden,
  unranked: (row) => !row.ranked,
}));
const collator = new Intl.Collator("en", { numeric: true });

// Letters and digits alone, without accents. Unicode does not take these few apart.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };
const searchable = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "").replace(/[øłđðıßæœþ]/g, (letter) => PLAIN[letter]);

// What is missing comes last, in either direction.
function inOrder({ value }, ascending) {
  return (...rows) => {
    const [first, second] = rows.map(value);
    if (first === null || second === null) return (first === null) - (second === null);
    const difference = typeof first === "string" ? collator.compare(first, second) : first - second;
    return ascending ? difference : -difference;
  };
}

// Its controls are never replaced or disabled, so that they keep the keyboard's focus.
class LocationTable {
  constructor(onChoose, onChange) {
    this.onChoose = onChoose;
    this.headings = COLUMNS.map((column) => {
      const isAscending = () => (column === this.column ? !this.ascending : column.ascending);
      const onclick = () => onChange({ sort: (isAscending() ? "" : "-") + column.key, page: "" });
      return element("th", { scope: "col", className: column.kind }, element("button", { type: "button", onclick }, column.title));
    });
    byId("table").tHead.append(element("tr", {}, ...this.headings));
    byId("search").oninput = ({ target }) => onChange({ search: target.value, page: "" }, "replace");
    byId("filter").onchange = ({ target }) => onChange({ show: target.value, page: "" });
    for (const [id, step] of [["previous", -1], ["next", 1]]) {
      byId(id).onclick = () => byId(id).ariaDisabled === "true" || onChange({ page: this.page + step }, "replace");
    }
  }

  show(rows, { search, show, sort, page }) {
    this.column = COLUMNS.find(({ key }) => key === sort.replace(/^-/, "")) ?? COLUMNS[0];
    this.ascending = !sort.startsWith("-");
    this.headings.forEach((heading, index) => {
      heading.ariaSort = COLUMNS[index] !== this.column ? null : this.ascending ? "ascending" : "descending";
    });
    const filter = byId("filter");
    filter.selectedIndex = Math.max(0, [...filter.options].findIndex((option) => option.value === show));
    if (byId("search").value !== search) byId("search").value = search;

    const sought = searchable(search);
    const matches = rows
      .filter(FILTERS.get(filter.value) ?? Boolean)
      .filter((row) => !sought || [row.name, row.location].some((text) => searchable(text).includes(sought)))
      .sort(inOrder(this.column, this.ascending));
    const conditions = [filter.value && filter.selectedOptions[0].text.toLowerCase(), sought && `matching “${search.trim()}”`].filter(Boolean);
    say("filtered", conditions.length && `Filtered to ${count(matches.length)} of ${count(rows.length)} locations: ${conditions.join(", ")}.`);
    this.turn(matches, parseInt(page) || 1);
  }

  turn(matches, page) {
    const pages = Math.ceil(matches.length / PAGE);
    this.page = Math.max(1, Math.min(page, pages));
    const start = PAGE * (this.page - 1);
    const lines = matches.slice(start, start + PAGE).map((row) => this.line(row));
    byId("table").tBodies[0].replaceChildren(...lines);
    byId("previous").ariaDisabled = this.page === 1;
    byId("next").ariaDisabled = this.page >= pages;
    say("extent", pages ? `${count(start + 1)} to ${count(start + lines.length)} of ${count(matches.length)}` : "No location matches.");
  }

  mark(chosen) {
    for (const line of byId("table").tBodies[0].rows) line.ariaCurrent = line.row === chosen ? "true" : null;
  }

  line(row) {
    const name = [
      element("button", { type: "button", onclick: () => this.onChoose(row.location) }, row.name),
      small(row.ranked && row.note ? "Has a note" : ""),
    ];
    const cell = (column) => element("td", { className: column.kind }, ...(column.cell?.(row) ?? name));
    if (row.ranked) return element("tr", { row }, ...COLUMNS.map(cell));
    const reason = element("td", { colSpan: COLUMNS.length - 2, className: "aside" }, `Not ranked. ${row.note}`);
    return element("tr", { row }, element("td", {}, "–"), cell(COLUMNS[1]), reason);
  }
}
