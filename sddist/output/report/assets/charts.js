// The charts, drawn with plotly.js.

const [INK, BLUE, GREY, GRID] = ["#1b2430", "#0b5fa5", "#6b7480", "#e6eaee"];
const OKABE_ITO = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "star"];
const TOP = 20;
const TOP_IN_HISTORY = 5;
const PAPER_WIDTH = 670; // pixels, within the margins of both A4 and Letter
const KINDS = [
  { name: "Not clear", has: (row) => row.q_value >= 0.05, color: GREY, symbol: "circle-open" },
  { name: "Evidence hidden", has: (row) => row.q_value === null, color: GREY, symbol: "diamond" },
  { name: "Clear difference", has: isClear, color: BLUE, symbol: "circle" },
];

const measure = data.rank_by;
const scaled = (value) => (value === null ? null : value * (measure === "adjusted_gap" ? 100 : 1));
const isNarrow = (id) => !printing && byId(id).clientWidth < 560;
let printing = false;

function draw(id, traces, { xaxis, yaxis, ...layout }, onChoose) {
  const chart = byId(id);
  const axis = { fixedrange: true, automargin: true, gridcolor: GRID, zerolinecolor: INK };
  const paperWidth = id === "gap-chart" ? 0.44 * PAPER_WIDTH : PAPER_WIDTH;
  const whole = {
    width: printing ? paperWidth : chart.clientWidth,
    margin: { l: 10, r: 15, t: 15, b: 45 },
    font: { family: getComputedStyle(chart).fontFamily, size: printing || isNarrow(id) ? 11 : 13, color: INK },
    showlegend: true,
    legend: {
      orientation: isNarrow(id) ? "v" : "h",
      x: 1,
      xanchor: "right",
      y: 1,
      yanchor: "bottom",
      itemclick: false,
      itemdoubleclick: false,
    },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", font: { color: INK }, align: "left" },
    dragmode: false,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...layout,
  };
  Plotly.react(chart, traces, whole, { displayModeBar: false, typesetMath: false });
  chart.removeAllListeners("plotly_click");
  if (onChoose) chart.on("plotly_click", ({ points: [point] }) => onChoose(point.customdata));
}

function hover(row) {
  const lines = [
    shorten(row.location, 50),
    `Rank ${withInterval(row, "rank")}`,
    withInterval(row, measure),
  ];
  return lines.map(chartText).join("<br>");
}

function dots(rows, x, y, size) {
  return KINDS.map(({ name, has, color, symbol }) => {
    const own = rows.filter(has);
    return {
      name,
      mode: "markers",
      x: own.map(x),
      y: own.map(y),
      customdata: own.map((row) => row.rank),
      hovertext: own.map(hover),
      hoverinfo: "text",
      marker: { color, symbol, size, line: { width: symbol.endsWith("open") ? 1.5 : 0 } },
    };
  });
}

function ranges(spans) {
  return {
    mode: "lines",
    x: spans.flatMap(([low, high]) => [low, high, null]),
    y: spans.flatMap(([, , place]) => [place, place, null]),
    line: { color: "#9aa5b1", width: 2 },
    hoverinfo: "skip",
    showlegend: false,
  };
}

function drawRanking(ranked, onChoose) {
  const rows = ranked.slice(0, TOP);
  const longest = isNarrow("ranking-chart") ? 20 : 36;
  const place = (row) => rows.indexOf(row) + 1;
  const span = (row) => [scaled(row[`${measure}_low`]), scaled(row[`${measure}_high`]), place(row)];
  const traces = dots(rows, (row) => scaled(row[measure]), place, 10);
  const layout = {
    height: 110 + (printing ? 18 : 24) * rows.length,
    xaxis: { title: { text: data.measures[measure] }, rangemode: "tozero" },
    yaxis: {
      range: [rows.length + 0.6, 0.4],
      tickvals: rows.map(place),
      ticktext: rows.map((row) => chartText(shorten(row.location, longest))),
      ticklabelstandoff: 6,
      showgrid: measure === "sdd",
    },
  };
  draw("ranking-chart", [ranges(measure === "sdd" ? [] : rows.map(span)), ...traces], layout, onChoose);
}

function drawSizes(ranked, onChoose) {
  const rows = ranked.filter((row) => row.smaller !== null);
  const size = rows.length > 300 ? 5 : 9;
  const sizes = rows.map((row) => row.smaller);
  const wide = Math.max(...sizes) > 5 * Math.min(...sizes);
  const layout = {
    height: printing ? 260 : 380,
    xaxis: {
      title: { text: "Rows in the smaller of the two groups" },
      tickformat: ",d",
      // Plotly's own ticks on a short logarithmic axis are too crowded to read.
      ...(wide ? { type: "log", dtick: "D2" } : { type: "linear", rangemode: "tozero" }),
    },
    yaxis: { title: { text: data.measures[measure] }, rangemode: "tozero" },
  };
  const traces = dots(rows, (row) => row.smaller, (row) => scaled(row[measure]), size);
  draw("size-chart", traces, layout, onChoose);
}

function drawGaps(row) {
  const gaps = {
    mode: "markers",
    x: [100 * row.raw_gap, 100 * row.adjusted_gap],
    y: [1, 0],
    marker: { color: [GREY, BLUE], symbol: ["square", "circle"], size: 11 },
    hoverinfo: "skip",
  };
  const span = [100 * row.adjusted_gap_low, 100 * row.adjusted_gap_high, 0];
  const reach = 1.15 * Math.max(1, ...[...gaps.x, ...span].map(Math.abs));
  draw("gap-chart", [ranges([span]), gaps], {
    height: 130,
    showlegend: false,
    xaxis: { title: { text: "Percentage points" }, range: [-reach, reach] },
    yaxis: {
      range: [-0.6, 1.6],
      tickvals: [1, 0],
      ticktext: ["Raw", "Adjusted"],
      showgrid: false,
      zeroline: false,
    },
  });
}

function drawHistory(ranked, chosen) {
  const rows = new Set(ranked.slice(0, TOP_IN_HISTORY));
  if (chosen && hasRank(chosen)) rows.add(chosen);
  const traces = [...rows].map((row, index) => ({
    name: chartText(shorten(row.location, 36)),
    mode: "lines+markers",
    x: data.times,
    y: row.past_ranks ?? row.past_scores.map(scaled),
    line: { color: OKABE_ITO[index], width: row === chosen ? 3.5 : 1.5 },
    marker: { symbol: SYMBOLS[index], size: 8 },
    hoverinfo: "x+y",
  }));
  const yaxis = ranked[0].past_ranks
    ? { title: { text: "Rank" }, autorange: "reversed", tickformat: ",~r", zeroline: false }
    : { title: { text: data.measures[measure] }, rangemode: "tozero" };
  const xaxis = { title: { text: "Time (UTC)" }, nticks: 4, tickangle: 0 };
  draw("history-chart", traces, { height: 400, xaxis, yaxis });
}
