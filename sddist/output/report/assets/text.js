// The page's data, and figures as text. The scripts are joined into one module, this one first.
// Users' text enters the page only as text nodes, or through `chartText`.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const HIDDEN = "hidden";
const orHidden = (format) => (value) => (value === null ? HIDDEN : format(value));
const count = orHidden((value) => value.toLocaleString("en-US"));
const score = orHidden((value) => value.toFixed(2));
const distance = orHidden((value) => value.toFixed(4));
const points = orHidden((gap) => {
  const size = Math.abs(100 * gap).toFixed(1);
  return size === "0.0" ? size : (gap < 0 ? "−" : "+") + size;
});
const FORMATS = { rank: count, sdd_calibrated: score, sdd: distance, adjusted_gap: points };

const isRanked = (row) => row.sdd !== null;
const hasRank = (row) => row.rank !== null; // a ranked row's rank can be hidden
const isClear = (row) => row.q_value !== null && row.q_value < 0.05;

function interval(row, name) {
  const [low, high] = [row[`${name}_low`], row[`${name}_high`]];
  // Ordered by sdd, the rank's interval is still that of the disparity score.
  if (low == null || (name === "rank" && data.rank_by === "sdd")) return "";
  return `${FORMATS[name](low)} to ${FORMATS[name](high)}`;
}

function withInterval(row, name) {
  const range = interval(row, name);
  return FORMATS[name](row[name]) + (range && ` (95% interval ${range})`);
}

function evidence(row) {
  if (row.q_value === null) return "";
  const name = data.pair ? "p" : "q";
  if (row.q_value < 0.001) return `${name} < 0.001`;
  // Never rounded up to the threshold that it is under.
  return `${name} = ${Math.min(row.q_value, isClear(row) ? 0.049 : 1).toFixed(3)}`;
}

const driverName = (feature) => (feature === data.level ? "Across the board" : feature);

// Plotly reads tags and entities in every label.
const chartText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// The middle goes, since names often differ only at their ends.
function shorten(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const half = Math.floor((most - 1) / 2);
  return `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(id, ...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

function rowsOf({ columns, notes }) {
  const names = Object.keys(columns);
  return columns.location.map((_, index) => {
    const row = Object.fromEntries(names.map((name) => [name, columns[name][index]]));
    row.note = notes[row.note];
    row.drivers = row.drivers.map(([pair, share, direction]) => {
      const [feature, term] = data.terms[pair];
      return { feature, term, share, direction };
    });
    const known = row.n_group !== null && row.n_reference !== null;
    row.size = known ? row.n_group + row.n_reference : null;
    row.smaller = known ? Math.min(row.n_group, row.n_reference) : null;
    return row;
  });
}
