// The scripts are joined into one module, this one first. They only place what they are given:
// every word, digit and position comes with the page. Users' text enters it only as text nodes.

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const pooled = (number) => data.pool[number ?? 0];

function inRow(number, row) {
  const [values, rows] = pooled(number);
  return values?.[rows[row] ?? 0] ?? "";
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const say = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });

// Fill the gaps in an element's own sentence, such as "{first} to {last}", or else hide it.
function fill(id, gaps) {
  say(id, gaps ? byId(id).dataset.text.replace(/{(\w+)}/g, (_, name) => gaps[name].toLocaleString("en-US")) : "");
}

function cellOf(column, row) {
  const [text, small, style, href] = ["texts", "smalls", "styles", "links"].map((part) => inRow(column[part], row));
  const cell = element("td", { className: `${column.kind} ${style}` }, href ? element("a", { href }, text) : text);
  if (small) cell.append(element("small", {}, small));
  return cell;
}

// Positions are in percent, from the left and from the bottom.
function placed(className, position, ...children) {
  const made = element("span", { className }, ...children);
  for (const [side, percent] of Object.entries(position)) made.style[side] = `${percent}%`;
  return made;
}

function drawPlot(figure, number) {
  figure.hidden = !number;
  if (!number) return;
  const [x, y, ...kinds] = pooled(number);
  const [[xTitle, xTicks, xRule], [yTitle, yTicks, yRule]] = [x, y].map(pooled);
  const marks = kinds.map((kind) => kind.map(pooled));
  const area = element(
    "div",
    { className: "area" },
    ...yTicks.map(([bottom, text]) => placed("y-tick", { bottom }, element("span", {}, text))),
    ...xTicks.map(([left, text]) => placed("x-tick", { left, maxWidth: 100 / xTicks.length }, text)),
    ...(yRule === null ? [] : [placed("y-rule", { bottom: yRule })]),
    ...marks.flatMap(drawMarks),
  );
  area.style.setProperty("--longest", Math.max(...yTicks.map(([, text]) => text.length)));
  const key = marks.filter(([, name]) => name).map(([style, name]) =>
    element("span", {}, element("span", { className: `sample ${style}` }), name),
  );
  figure.querySelector(".plot").replaceChildren(
    element("p", { className: "key" }, ...key),
    element("p", { className: "y-title" }, yTitle),
    area,
    element("p", { className: "x-title" }, xTitle),
  );
}

function drawMarks([style, , xs, ys, tips, lows, highs, locations]) {
  const is = (word) => style.split(" ").includes(word);
  const rows = [...ys.keys()].filter((row) => ys[row] !== null);
  const made = [];
  if (is("line") || is("band")) {
    // A line breaks where a point is missing.
    const d = rows.map((row) => `${(ys[row - 1] ?? null) === null ? "M" : "L"}${xs[row]} ${100 - ys[row]}`).join("");
    made.push(drawing("svg", { class: style, viewBox: "0 0 100 100", preserveAspectRatio: "none" }, drawing("path", { d })));
  }
  for (const row of rows) {
    const [left, bottom] = [xs[row], ys[row]];
    if (lows?.[row] != null) made.push(placed("y-range", { left, bottom: lows[row], top: 100 - (highs[row] ?? 100) }));
    if (is("labels")) made.push(placed(`label ${left > 50 ? "before" : "after"}`, { left, bottom }, tips[row]));
    if (is("dots")) {
      const dot = Object.assign(placed(`dot ${style}`, { left, bottom }), { title: tips?.[row] ?? "" });
      if (locations) dot.dataset.location = locations[row];
      made.push(dot);
    }
  }
  return made;
}
