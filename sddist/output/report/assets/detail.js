// One location in words: its standing, its gaps and its drivers.

function showDetail(row, group, asked) {
  byId("detail").hidden = !row && !asked;
  const { sides } = group;
  const title = element("span", { className: "group-title" }, group.title);
  byId("detail-name").replaceChildren(...(data.pair ? ["The difference in detail"] : [row?.name ?? asked, title]));
  say("detail-standing", ...(row ? standing(row, group) : ["This page does not hold that location. ranking.csv lists all that there are."]));
  say("detail-note", row?.note);
  say("detail-counts", row && counts(row, sides));
  say("detail-gaps", ...(row?.ranked ? gaps(row, sides) : []));

  byId("detail-figures").hidden = !row?.ranked;
  if (!row?.ranked) return;
  byId("curve").hidden = !row.curve;
  if (row.curve) {
    const caution = !row.clear && "Without clear evidence, the distance between them may be noise.";
    say("curve-caption", `The rate of “${data.event}” by each group's fitted model.`, caution);
    drawCurve(row.curve, sides);
  }
  say("drivers-caution", driversCaution(row));
  byId("drivers").replaceChildren(...row.drivers.map((driver) => driverItem(driver, sides)));
}

function standing(row, group) {
  if (!row.ranked) return ["Not ranked, so nothing can be said about a disparity here."];
  const score = `The disparity score is ${withInterval(row, "sdd_calibrated")}.`;
  if (data.pair) return [score, evidence(row)];
  const grade = row.grade === null ? "" : `, in grade ${row.grade}`;
  const rank = hasRank(row) ? `Rank ${withInterval(row, "rank")} of ${count(group.ranked)}${grade}.` : row.hidden && "The rank is hidden.";
  return [rank, group.order_is_noise && words.noise, score, evidence(row)];
}

function evidence(row) {
  if (row.hidden) return "The strength of the evidence is hidden.";
  const verdict = row.clear ? "clearly differ" : "differ by no more than noise could explain";
  return `${data.pair ? "The data sets" : "On this location's own rows, the groups"} ${verdict} (${row.evidence_text.replaceAll(" ", "\u00a0")}).`;
}

function counts(row, { own, reference }) {
  const tally = (side) => {
    const [events, rows, rate] = [row[`events_${side}`], row[`n_${side}`], row[`rate_${side}`]];
    if (events === null) return rows === null ? "a hidden number" : `a hidden number of ${count(rows)}`;
    if (rows === null) return `${count(events)} of a hidden number`;
    const share = rate === null ? "" : ` (${figure("rate", rate)}%${data.weighted ? ", weighted" : ""})`;
    return `${count(events)} of ${count(rows)}${share}`;
  };
  return `Rows with “${data.event}”: ${tally("group")} for ${own}, and ${tally("reference")} for ${reference}.`;
}

function gaps(row, { own, reference }) {
  if (row.hidden) return ["The gaps are hidden, since they would reveal a small count."];
  const drawn = data.pair ? "" : `, or ${withInterval(row, "odds_ratio_shrunk")} when drawn toward the other locations`;
  return [
    `The raw gap is ${figure("adjusted_gap", row.raw_gap)} percentage points.`,
    `Adjusted for any features it is ${withInterval(row, "adjusted_gap")},`,
    row.adjusted_gap_low * row.adjusted_gap_high > 0
      ? `which points to the outcome being ${row.adjusted_gap > 0 ? "more" : "less"} common for ${own}.`
      : "which establishes no one direction.",
    row.odds_ratio !== null && `The odds for ${own} are ${withInterval(row, "odds_ratio")} times those for ${reference}${drawn}.`,
    isUnlike(row) && `That is clearly ${row.versus_typical} than in the typical location.`,
    row.opposite && !data.pair && words.opposite,
  ];
}

function driversCaution(row) {
  const what = "Estimated shares of the score. They describe a pattern, not a cause.";
  if (row.clear) return what;
  const borrowed = data.pair ? "" : ", or reflect what other locations share";
  return `${what} Without clear evidence of a difference, they may be noise${borrowed}.`;
}

function driverItem({ feature, term, share, direction }, { own, reference }) {
  const higher = direction > 0 ? "higher" : "lower";
  let meaning = `Relative to ${reference}, the odds for ${own} are ${higher} where ${term} than elsewhere.`;
  if (feature === data.level) {
    meaning = `The odds are ${higher} for ${own} than for ${reference}, on average.`;
  } else if (term === feature) {
    meaning = `Relative to ${reference}, the odds for ${own} ${direction > 0 ? "rise" : "fall"} as ${feature} rises.`;
  }
  const bar = element("div", { className: "bar" });
  bar.style.width = `${share}%`;
  const name = element("strong", {}, `${driverName(feature)}: ${share}%`);
  // The direction of a slight driver is mostly chance.
  return element("li", {}, name, bar, element("div", { className: "aside" }, share >= 10 ? meaning : ""));
}
