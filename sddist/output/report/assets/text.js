// The page's data, and figures as text. The scripts are joined into one module, this one first.
// Users' text enters the page only as text nodes, or through `chartText`.
// Verdicts, and the words that other outputs use too, come with the data.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const { measures, words, verdicts } = data;

const count = (value) => (value === null ? words.hidden : value.toLocaleString("en-US"));
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const hasRank = (row) => row.rank !== null;
const hasGrades = (rows) => rows.some((row) => row.grade > 1);
const hasSeries = (points) => points?.filter(([, oddsRatio]) => oddsRatio > 0).length > 1;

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
  return high === null ? `at least ${figure(name, low)}` : `${figure(name, low)} to ${figure(name, high)}`;
}

// A trend is a factor, and is read more easily as a change: 0.95 is -5.0%.
const percentChange = (factor) =>
  (factor - 1).toLocaleString("en-US", { style: "percent", minimumFractionDigits: 1, signDisplay: "exceptZero" });
const trendInterval = (row) => `${percentChange(row.trend_low)} to ${percentChange(row.trend_high)}`;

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

// A column is sent only as far as its last value.
function rowsOf({ columns, texts }) {
  return columns.location.map((_, index) => {
    const row = Object.fromEntries(Object.keys(columns).map((name) => [name, columns[name][index] ?? null]));
    for (const name in texts) row[name] = texts[name][row[name]];
    row.name ??= row.location;
    row.title ??= row.name;
    row.size = row.n_group === null || row.n_reference === null ? null : row.n_group + row.n_reference;
    return row;
  });
}
