// The table of locations. Only one page of it is ever in the document, so any size stays quick.

const PAGE = 10;
const small = (text) => element("small", {}, text);
const measured = (name, title, more) => ({
  key: name,
  title,
  value: (row) => row[name],
  cell: (row) => (row[name] === null ? ["–"] : [figure(name, row[name]), small(interval(row, name))]),
  kind: "number",
  ...more,
});
const inWords = (key, title, value, cell) => ({ key, title, value, cell, kind: "", ascending: true });

// A column is shown if some row has a value for it. Largest values come first, unless `ascending`.
const COLUMNS = [
  measured("rank", "Rank", { ascending: true, kind: "" }),
  { ...inWords("location", "Location", (row) => row.name), kind: "name" },
  inWords("evidence", "Verdict", (row) => row.evidence, (row) => [
    element(row.clear ? "strong" : "span", {}, capitalised(row.verdict)),
    small(row.evidence_text),
  ]),
  measured("adjusted_gap", "Gap"),
  measured("excess", "Excess"),
  measured("odds_ratio_shrunk", "Odds ratio, best estimate"),
  inWords("versus_typical", "Against typical", (row) => row.unlike || null, (row) => [row.unlike ? `${capitalised(row.unlike)} gap` : "–"]),
  measured("trend", "Trend", {
    cell: (row) => {
      if (row.trend === null) return ["–"];
      return [element(row.course ? "strong" : "span", {}, percentChange(row.trend)), small(row.course || "not clear")];
    },
  }),
  { ...inWords("grade", "Grade", (row) => row.grade, (row) => [row.grade ?? "–"]), kind: "number", isShown: hasGrades },
  data.score === "sdd" && measured("sdd", "SDD"),
  measured("sdd_calibrated", "Score"),
  { key: "rows", title: "Rows", value: (row) => row.size, cell: (row) => [count(row.size)], kind: "number" },
].filter(Boolean);
const FILTERS = new Map(Object.entries({
  clear: (row) => row.clear,
  unlike: (row) => row.unlike,
  moving: (row) => row.course,
  hidden: (row) => row.hidden,
  unranked: (row) => !hasRank(row),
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
    const isShown = ({ isShown, value }) => isShown?.(rows) ?? rows.some((row) => value(row) !== null);
    this.columns = COLUMNS.filter((column) => column.key === "evidence" || isShown(column));
    this.headings.forEach((heading, index) => {
      heading.hidden = !this.columns.includes(COLUMNS[index]);
      heading.ariaSort = COLUMNS[index] !== this.column ? null : this.ascending ? "ascending" : "descending";
    });
    const filter = byId("filter");
    filter.selectedIndex = Math.max(0, [...filter.options].findIndex((option) => option.value === show));
    if (byId("search").value !== search) byId("search").value = search;

    const sought = searchable(search);
    const matches = rows
      .filter(FILTERS.get(filter.value) ?? Boolean)
      .filter((row) => !sought || [row.title, row.location].some((text) => searchable(text).includes(sought)))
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
      small(hasRank(row) && row.note ? "Has a note" : ""),
    ];
    const cell = (column) => element("td", { className: column.kind }, ...(column.cell?.(row) ?? name));
    return element("tr", { row }, ...this.columns.map(cell));
  }
}
