// One location in words: its standing, its gaps and its drivers.

function showDetail(row, group) {
  byId("detail").hidden = !row;
  if (!row) return;
  const sides = data.pair
    ? { own: "the other data set", reference: "the reference" }
    : { own: group.name, reference: data.reference };
  const heading = data.pair
    ? ["The difference in detail"]
    : [row.location, element("span", { className: "group-title" }, group.title)];
  byId("detail-name").replaceChildren(...heading);
  say("detail-standing", ...standing(row, group));
  say("detail-note", row.note);
  say(
    "detail-counts",
    `Rows with “${data.event}”: ${tally(row.events_group, row.n_group)} for ${sides.own}, and`,
    `${tally(row.events_reference, row.n_reference)} for ${sides.reference}.`,
  );

  byId("detail-figures").hidden = !isRanked(row);
  if (!isRanked(row)) return;
  say("detail-gaps", ...gapSentences(row, sides));
  byId("gap-chart").hidden = row.raw_gap === null;
  if (row.raw_gap !== null) drawGaps(row);
  say("drivers-caution", driversCaution(row));
  byId("drivers").replaceChildren(...row.drivers.map((driver) => driverItem(driver, sides)));
}

function standing(row, group) {
  if (!isRanked(row)) return ["Not ranked, so nothing can be said about a disparity here."];
  const scoreSentence = `The disparity score is ${withInterval(row, "sdd_calibrated")}.`;
  if (data.pair) return [scoreSentence, evidenceSentence(row)];
  const range = interval(row, "rank");
  return [
    hasRank(row)
      ? `Rank ${count(row.rank)} of ${count(group.ranked)}${range && ` (95% interval ${range})`}.`
      : "The rank is hidden.",
    group.order_is_noise && "The order means little, since the locations don't differ by more than noise.",
    scoreSentence,
    evidenceSentence(row),
  ];
}

function evidenceSentence(row) {
  if (row.q_value === null) return "The strength of the evidence is hidden.";
  return isClear(row)
    ? `The outcome clearly works differently for the two ${data.pair ? "data sets" : "groups"} (${evidence(row)}).`
    : `On these rows alone, the difference in how the outcome works could be noise (${evidence(row)}).`;
}

function tally(events, rows) {
  if (rows === null) return "a hidden number";
  if (events === null) return `a hidden number of ${count(rows)}`;
  // Under weights, a rate from these counts would contradict the raw gap.
  const rate = rows && !data.weighted ? ` (${((100 * events) / rows).toFixed(1)}%)` : "";
  return `${count(events)} of ${count(rows)}${rate}`;
}

function gapSentences(row, { own, reference }) {
  if (row.raw_gap === null) return ["The gaps are hidden, since they would reveal a small count."];
  const direction = row.adjusted_gap > 0 ? "more" : "less";
  const unclear = row.adjusted_gap_low <= 0 && row.adjusted_gap_high >= 0;
  return [
    `The raw gap, the ${data.weighted ? "weighted " : ""}rate for ${own} minus that for ${reference},`,
    `is ${points(row.raw_gap)}. Adjusted for any features, it is ${withInterval(row, "adjusted_gap")}.`,
    unclear
      ? "The interval includes zero, so the direction is not established."
      : `Taken alone, that points to the outcome being ${direction} common for ${own}.`,
  ];
}

function driversCaution(row) {
  const what = "Estimated shares of the score. They describe a pattern, not a cause.";
  if (isClear(row)) return what;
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
