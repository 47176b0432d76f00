// The page's data, and figures as text. The scripts are joined into one module, this one first.
// Users' text enters the page only as text nodes, or through `chartText`.
// Verdicts, and the words that other outputs use too, come with the data.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const { measures, words } = data;

const count = (value) => (value === null ? words.hidden : value.toLocaleString("en-US"));
const hasRank = (row) => row.rank !== null; // a ranked row's rank can be hidden
const isUnlike = (row) => ["higher", "lower"].includes(row.versus_typical);
const driverName = (feature) => (feature === data.level ? "Across the board" : feature);

function figure(name, value) {
  if (value === null) return words.hidden;
  const { decimals, scale, signed, ratio } = measures[name];
  if (ratio && value < 0.1) return value.toPrecision(2);
  return (scale * value).toLocaleString("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: signed ? "exceptZero" : "auto",
  });
}

function interval(row, name) {
  const [low, high] = [row[`${name}_low`], row[`${name}_high`]];
  // Ordered by sdd, the rank's interval is still that of the disparity score.
  if (low == null || (name === "rank" && data.score === "sdd")) return "";
  return `${figure(name, low)} to ${figure(name, high)}`;
}

function withInterval(row, name) {
  const range = interval(row, name);
  return figure(name, row[name]) + (range && ` (${range})`);
}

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

function rowsOf({ columns, texts }) {
  const names = Object.keys(columns);
  return columns.location.map((_, index) => {
    const row = Object.fromEntries(names.map((name) => [name, columns[name][index]]));
    for (const name in texts) row[name] = texts[name][row[name]];
    row.name ??= row.location;
    row.drivers = row.drivers.map(([pair, share, direction]) => {
      const [feature, term] = data.terms[pair];
      return { feature, term, share, direction };
    });
    row.size = row.n_group === null || row.n_reference === null ? null : row.n_group + row.n_reference;
    return row;
  });
}
