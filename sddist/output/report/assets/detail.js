// One location's panel. Only its verdict speaks of a direction; the figures below it just stand.

const CHANGES = {
  risen: "Clearly risen",
  fallen: "Clearly fallen",
  unchanged: "No clear change",
  new: "Newly ranked",
  gone: "No longer ranked",
  not_comparable: "Not comparable",
  hidden: "Hidden",
};

function showDetail(row, group, asked) {
  byId("detail").hidden = data.places ? !asked : !row;
  if (byId("detail").hidden) return;
  const title = element("span", { className: "group-title" }, group.title);
  byId("detail-name").replaceChildren(...(data.places ? [row?.title ?? asked, title] : ["In detail"]));
  const absent = "This page does not hold that location. ranking.csv lists all that there are.";
  say("detail-verdict", ...(data.places ? (row ? verdictOf(row) : [absent]) : []));
  say("detail-standing", ...(data.places && row ? standing(row, group) : []));
  say("detail-note", (data.places || data.pair) && row?.note);

  const lines = Object.entries(row ? figuresOf(row, group) : {}).filter(([, text]) => text);
  const line = ([name, text]) => element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, text));
  byId("detail-figures").tBodies[0].replaceChildren(...lines.map(line));

  const hasDrivers = row?.drivers?.some(([feature]) => feature !== data.level);
  byId("curve").hidden = !(row?.curve?.[1].length > 1);
  byId("whom").hidden = !hasDrivers;
  byId("series").hidden = !(data.places && hasSeries(row?.periods));
  if (!byId("curve").hidden) drawCurve(row.curve, group.sides);
  if (hasDrivers) byId("drivers").replaceChildren(...row.drivers.map(driverItem));
  if (!byId("series").hidden) drawPeriods("series-chart", row.periods);
}

function verdictOf(row) {
  if (row.hidden) return ["The figures here are hidden, since they would reveal a small count."];
  if (!row.phrase) return ["The groups could not be compared here."];
  const test = row.evidence_text.replaceAll(" ", "\u00a0");
  return [
    `Here, ${data.event} is ${row.phrase}.`,
    row.clear ? `The gap is clear (${test}).` : `Chance could explain the figures below (${test}).`,
    words.unlike[row.unlike],
    row.course && `Over time, the gap ${words.courses[row.course]}.`,
  ];
}

function standing(row, group) {
  if (!hasRank(row)) return [!row.hidden && "This location is not ranked."];
  if (group.ranked === 1) return ["This is the only ranked location."];
  const grade = hasGrades(ranked) && `It is in grade ${row.grade}; grade 1 has the largest gaps.`;
  return [`Rank ${withInterval(row, "rank")} of ${count(group.ranked)}.`, grade, group.order_is_noise && words.noise];
}

// Without places, the size of the gap is the overall finding's to give, and is not given twice.
function figuresOf(row, { sides, pace }) {
  const known = (name, unit = "") => row[name] !== null && withInterval(row, name) + unit;
  const counts = {
    [`Cases for ${sides.own}`]: tally(row, "group"),
    [`Cases for ${sides.reference}`]: tally(row, "reference"),
  };
  const change = { "Since the previous run": row.change && changeOf(row) };
  if (data.pair) return { ...counts, "Disparity score": known("sdd_calibrated"), "Test of no difference": row.evidence_text };
  if (!data.places) return { ...counts, ...change };
  return {
    ...counts,
    [`${measures.adjusted_gap.title}, among like people`]: known("adjusted_gap"),
    "Cases beyond those expected": known("excess", data.weighted ? ", weighted" : ""),
    "Odds ratio, best estimate": known("odds_ratio_shrunk", ownShare(row)),
    "Odds ratio on its own rows": row.events_group > 0 && row.events_reference > 0 && known("odds_ratio"),
    "E-value, at least": row.clear && row.e_value_limit > 1 && figure("e_value", row.e_value_limit),
    "Disparity score": known("sdd_calibrated"),
    [`Change in the odds ratio ${pace}`]: row.trend !== null && `${percentChange(row.trend)} (${trendInterval(row)})`,
    ...change,
  };
}

function ownShare(row) {
  if (row.own_share === null) return "";
  const share = `${Math.round(100 * row.own_share)}%`;
  return row.borrowed ? `. It rests mostly on similar places, and ${share} on its own rows.` : `. It rests ${share} on its own rows.`;
}

function tally(row, side) {
  const [events, rows, rate] = [row[`events_${side}`], row[`n_${side}`], row[`rate_${side}`]];
  if (events === null) return rows === null ? "a hidden number" : `a hidden number of ${count(rows)}`;
  if (rows === null) return `${count(events)} of a hidden number`;
  const share = rate === null ? "" : ` (${figure("rate", rate)}${measures.rate.unit}${data.weighted ? ", weighted" : ""})`;
  return `${count(events)} of ${count(rows)}${share}`;
}

function changeOf(row) {
  const [change, rankBefore, scoreBefore] = row.change;
  if (scoreBefore === null || row[data.score] === null) return `${CHANGES[change]}.`;
  const score = `${measures[data.score].title} ${figure(data.score, scoreBefore)} before, and ${figure(data.score, row[data.score])} now`;
  const rank = data.places ? `; rank ${count(rankBefore)} before, and ${count(row.rank)} now` : "";
  return `${CHANGES[change]}. ${score}${rank}.`;
}

function driverItem([feature, share]) {
  const bar = element("div", { className: "bar" });
  bar.style.width = `${share}%`;
  return element("li", {}, `${feature === data.level ? "The same for everyone" : feature}: ${share}%`, bar);
}
