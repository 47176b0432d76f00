// The charts, drawn with plotly.js.

const [INK, BLUE, GREY, GRID] = ["#1b2430", "#0b5fa5", "#6b7480", "#e6eaee"];
const [PURPLE, ORANGE] = ["#542788", "#b35806"]; // less and more common, here and on the map
const OKABE_ITO = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "star"];
const TOP = 15;
const TOP_IN_HISTORY = 5;
const PAPER_WIDTH = 670; // pixels, within the margins of both A4 and Letter
const DAY = 86_400_000;
const byVerdict = (verdict, color, symbol, grown) => ({ name: capitalised(verdict), has: (row) => row.verdict === verdict, color, symbol, grown });
const BY_VERDICT = [
  byVerdict(verdicts.unclear, GREY, "circle-open"),
  byVerdict(verdicts.more, ORANGE, "triangle-up", 4),
  byVerdict(verdicts.less, PURPLE, "triangle-down", 4),
  byVerdict(verdicts.mixed, BLUE, "diamond"),
];
const BY_TYPICAL = [
  { name: "Not clearly unlike", has: (row) => !row.unlike, color: GREY, symbol: "circle-open" },
  { name: "Wider gap", has: (row) => row.unlike === "wider", color: INK, symbol: "circle", grown: 3 },
  { name: "Narrower or different gap", has: (row) => ["narrower", "different"].includes(row.unlike), color: OKABE_ITO[2], symbol: "square", grown: 2 },
  { name: "Reversed gap", has: (row) => row.unlike === "reversed", color: OKABE_ITO[0], symbol: "diamond", grown: 3 },
];
// Ticks for a ratio, by the powers of ten that its axis spans.
const LADDERS = [
  [0.4, [1.1, 1.25, 1.5, 2]],
  [0.9, [1.5, 2, 3, 5]],
  [1.8, [2, 4, 10, 25]],
  [Infinity, [5, 20, 100, 1000]],
];
const AXIS = { fixedrange: true, automargin: true, gridcolor: GRID, zerolinecolor: INK };

const scaled = (name, value) => (value == null ? null : value * measures[name].scale);
const isNarrow = (id) => !printing && byId(id).clientWidth < 560;
let printing = false;

function draw(id, traces, { xaxis, yaxis, paperShare = 1, ...layout }, onChoose) {
  const chart = byId(id);
  const whole = {
    width: printing ? paperShare * PAPER_WIDTH : chart.clientWidth,
    margin: { l: 10, r: 15, t: 15, b: 45 },
    font: { family: getComputedStyle(chart).fontFamily, size: printing || isNarrow(id) ? 11 : 13, color: INK },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", font: { color: INK }, align: "left" },
    dragmode: false,
    xaxis: { ...AXIS, ...xaxis },
    yaxis: { ...AXIS, ...yaxis },
    ...layout,
  };
  Plotly.react(chart, traces, whole, { displayModeBar: false, typesetMath: false });
  chart.removeAllListeners("plotly_click");
  if (onChoose) chart.on("plotly_click", ({ points: [point] }) => onChoose(point.customdata));
}

// An axis that takes in "no gap". A ratio's is logarithmic, with round ticks in pairs such as 0.5 and 2.
function axisOf(name, values) {
  const title = { text: measures[name].title };
  if (!measures[name].ratio) return { title, rangemode: "tozero" };
  const logs = [1, ...values.filter((value) => value > 0)].map(Math.log10);
  const [least, most] = [Math.min(...logs), Math.max(...logs)];
  const span = Math.max(most - least, 0.05);
  const [, steps] = LADDERS.find(([widest]) => span < widest);
  const tickvals = [1, ...steps, ...steps.map((step) => 1 / step)];
  const ticktext = tickvals.map((value) => String(Number(value.toPrecision(value < 1 ? 2 : 4))));
  return { title, type: "log", tickvals, ticktext, tickangle: 0, range: [least - span / 15, most + span / 15] };
}

// A line across the chart, at `value` on an axis such as "x2" or "y".
function rule(axis, value, line = { color: INK, width: 1 }) {
  const [along, across] = axis.startsWith("x") ? "xy" : "yx";
  const at = { [`${along}ref`]: axis, [`${along}0`]: value, [`${along}1`]: value };
  return { type: "line", layer: "between", line, ...at, [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1 };
}

function hover(row, name) {
  const lines = [shorten(row.name, 50), capitalised(row.verdict), `${measures[name].title} ${withInterval(row, name)}`];
  return lines.map(chartText).join("<br>");
}

function dots(kinds, rows, name, place, size) {
  return kinds.map(({ has, color, symbol, grown = 0, ...kind }) => {
    const own = rows.filter(has);
    return {
      name: kind.name,
      mode: "markers",
      x: own.map((row) => place(row).x),
      y: own.map((row) => place(row).y),
      customdata: own.map((row) => row.location),
      hovertext: own.map((row) => hover(row, name)),
      hoverinfo: "text",
      marker: { color, symbol, size: size + grown, line: { width: symbol.endsWith("open") ? 1.5 : 0 } },
    };
  });
}

const guide = (x, y, line) => ({ mode: "lines", x, y, line, hoverinfo: "skip", showlegend: false });

// The score that makes the order and, where there is room, the figure that gives its direction.
function drawRanking(ranked, onChoose) {
  const rows = ranked.slice(0, TOP);
  const narrow = isNarrow("ranking-chart");
  const names = narrow || data.score === data.signed ? [data.score] : [data.score, data.signed];
  const line = (row) => rows.indexOf(row) + 1;
  const opensGrade = (row, index) => row.grade !== null && row.grade !== rows[index - 1]?.grade;
  const firsts = hasGrades(ranked) ? rows.filter(opensGrade) : [];
  byId("grades").hidden = !firsts.length;
  const layout = {
    height: 110 + (printing ? 17 : 24) * rows.length,
    margin: { l: 10, r: firsts.length ? 62 : 15, t: 15, b: 45 },
    yaxis: {
      range: [rows.length + 0.6, 0.4],
      tickvals: rows.map(line),
      ticktext: rows.map((row) => chartText(shorten(row.name, narrow ? 20 : 36))),
      ticklabelstandoff: 6,
      showgrid: data.score === "sdd",
    },
    shapes: firsts.slice(1).map((row) => rule("y", line(row) - 0.5, { color: GREY, width: 1, dash: "dot" })),
    annotations: firsts.map((row) => ({
      text: `Grade ${row.grade}`, xref: "paper", x: 1, xanchor: "left", y: line(row), showarrow: false,
    })),
  };
  const traces = names.flatMap((name, panel) => {
    const xaxis = panel ? "x2" : "x";
    const ends = rows.flatMap((row) => [scaled(name, row[`${name}_low`]), scaled(name, row[`${name}_high`]), null]);
    const domain = names.length === 1 ? [0, 1] : [[0, 0.47], [0.53, 1]][panel];
    layout[xaxis.replace("x", "xaxis")] = { ...AXIS, ...axisOf(name, ends), domain };
    if (measures[name].ratio) layout.shapes.push(rule(xaxis, 1));
    const ranges = guide(ends, rows.flatMap((row) => [line(row), line(row), null]), { color: "#9aa5b1", width: 2 });
    const points = dots(BY_VERDICT, rows, name, (row) => ({ x: scaled(name, row[name]), y: line(row) }), 10);
    return [ranges, ...points].map((trace) => ({ showlegend: !panel, ...trace, xaxis }));
  });
  draw("ranking-chart", traces, layout, onChoose);
}

// Precision is 1 / the half-width of the log odds ratio's interval, so a dot lies outside the
// funnel exactly when its interval misses the typical odds ratio.
function drawFunnel(rows, typical, onChoose) {
  const place = (row) => ({ x: 2 / Math.log(row.odds_ratio_high / row.odds_ratio_low), y: row.odds_ratio });
  const reach = 1.08 * Math.max(...rows.map((row) => place(row).x).filter(Number.isFinite));
  const x = Array.from({ length: 200 }, (_, step) => reach * ((step + 10) / 209) ** 2);
  const edge = (side) => x.map((precision) => typical * Math.exp(side * Math.min(1 / precision, 12)));
  const faint = { color: "#9aa5b1", width: 1 };
  const distance = (row) => Math.abs(Math.log(row.odds_ratio / typical)) * place(row).x;
  const labelled = rows.filter((row) => row.unlike).sort((first, second) => distance(second) - distance(first));
  const traces = [
    guide(x, edge(-1), faint),
    { ...guide(x, edge(1), faint), fill: "tonexty", fillcolor: "rgba(154, 165, 177, 0.13)" },
    { ...guide([0, reach], [typical, typical], { color: GREY, dash: "dash", width: 1.5 }), showlegend: true, name: `Typical: ${figure("odds_ratio", typical)}` },
    ...dots(BY_TYPICAL, rows, "odds_ratio", place, rows.length > 300 ? 5 : 8),
  ];
  const yaxis = axisOf("odds_ratio", rows.map((row) => row.odds_ratio));
  const layout = {
    height: printing ? 250 : 360,
    xaxis: { title: { text: "Precision: more data to the right" }, range: [0, reach], showticklabels: false, showgrid: false, zeroline: false },
    yaxis,
    shapes: [rule("y", 1)],
    annotations: spaced(labelled.map((row) => ({ ...place(row), row })), yaxis.range).map(({ x, y, row }) => ({
      text: chartText(shorten(row.name, 22)),
      x,
      y: Math.log10(y),
      xanchor: x > reach / 2 ? "right" : "left",
      xshift: x > reach / 2 ? -7 : 7,
      showarrow: false,
      font: { size: 11 },
    })),
  };
  draw("funnel-chart", traces, layout, onChoose);
}

// The first few points whose labels would not share a line.
function spaced(points, [bottom, top]) {
  const kept = [];
  for (const point of points) {
    const isApart = (other) => Math.abs(Math.log10(other.y / point.y)) > (top - bottom) / 16;
    if (kept.length < 5 && kept.every(isApart)) kept.push(point);
  }
  return kept;
}

function drawCurve([axis, own, reference], sides) {
  const [feature, isDate, places] = data.axes[axis];
  const isRisk = feature === data.risk;
  const isLevels = places.some((place) => typeof place === "string");
  const position = (place, index) => (isLevels ? index : isDate ? new Date(place * DAY).toISOString() : place);
  const x = places.map(position);
  const trace = (name, y, color, symbol) => ({
    name: chartText(shorten(name, 28)),
    mode: isLevels ? "markers" : "lines+markers",
    x,
    y: y.map((rate) => scaled("rate", rate)),
    line: { color },
    marker: { color, symbol, size: isLevels ? 11 : 6 },
    hoverinfo: "y",
  });
  const label = (place) => chartText(shorten(typeof place === "string" ? place : count(place), 18));
  const levels = { tickvals: x, ticktext: places.map(label), range: [-0.5, x.length - 0.5] };
  const title = { text: isRisk ? "Risk predicted from the features" : chartText(shorten(feature, 40)) };
  draw("curve-chart", [trace(sides.own, own, BLUE, "circle"), trace(sides.reference, reference, GREY, "square")], {
    height: printing ? 230 : 300,
    paperShare: 0.44,
    xaxis: { title, zeroline: false, ...(isLevels && levels), ...(isRisk && { tickformat: "~%" }) },
    yaxis: { title: { text: `Rate (${measures.rate.unit.trim()})` }, rangemode: "tozero" },
  });
}

// An odds ratio for each period. The axis is fitted to the estimates, so that the endless interval
// of a period with few events cannot flatten the rest.
function drawPeriods(id, points) {
  const known = points.filter(([, oddsRatio]) => oddsRatio > 0);
  const [x, y] = [0, 1].map((at) => known.map((point) => point[at]));
  const ends = known.map(([, value, low, high]) => [Math.max(low, value / 4), Math.min(high ?? Infinity, value * 4)]);
  const bars = known.flatMap(([, , low, high]) => [low || 1e-9, high ?? 1e9, null]);
  const text = ([period, odds_ratio, odds_ratio_low, odds_ratio_high]) =>
    `${period}: ${withInterval({ odds_ratio, odds_ratio_low, odds_ratio_high }, "odds_ratio")}`;
  const traces = [
    guide(x.flatMap((period) => [period, period, null]), bars, { color: "#9aa5b1", width: 2 }),
    { mode: "lines+markers", x, y, line: { color: BLUE, width: 1.5 }, hovertext: known.map(text), hoverinfo: "text" },
  ];
  const fewPeriods = x.length <= 6 && { tickvals: x };
  draw(id, traces, {
    height: printing ? 200 : 240,
    paperShare: 0.44,
    showlegend: false,
    xaxis: { title: { text: chartText(shorten(data.period, 40)) }, tickformat: "~f", showgrid: false, zeroline: false, ...fewPeriods },
    yaxis: { ...axisOf("odds_ratio", ends.flat()), title: { text: "Odds ratio" } },
    shapes: [rule("y", 1)],
  });
}

function drawHistory(ranked, chosen) {
  const rows = new Set(ranked.slice(0, TOP_IN_HISTORY));
  if (chosen && hasRank(chosen)) rows.add(chosen);
  const traces = [...rows].map((row, index) => ({
    name: chartText(shorten(row.name, 36)),
    showlegend: data.places,
    mode: "lines+markers",
    x: data.times,
    y: row.past_scores.map((score) => scaled(data.score, score)),
    line: { color: OKABE_ITO[index], width: row === chosen ? 3.5 : 1.5 },
    marker: { symbol: SYMBOLS[index], size: 8 },
    hoverinfo: "x+y",
  }));
  const yaxis = axisOf(data.score, traces.flatMap((trace) => trace.y));
  const xaxis = { title: { text: "Time (UTC)" }, nticks: 4, tickangle: 0 };
  draw("history-chart", traces, { height: 320, xaxis, yaxis, shapes: measures[data.score].ratio ? [rule("y", 1)] : [] });
}
