// What is chosen, and keeping the page in step with it.

let group, ranked, chosen;
const table = data.pair ? null : new LocationTable(open);

function open(row) {
  chosen = row;
  table.mark(row);
  drawChosen();
  byId("detail-name").focus({ preventScroll: true });
  byId("detail-name").scrollIntoView();
}

function drawChosen() {
  if (byId("detail")) showDetail(chosen, group);
  if (data.times.length && ranked.length) drawHistory(ranked, chosen);
}

function drawAll() {
  if (table && ranked.length) {
    const openRank = (rank) => open(ranked.find((row) => row.rank === rank));
    drawRanking(ranked, openRank);
    drawSizes(ranked, openRank);
  }
  drawChosen();
}

function showGroup(index) {
  group = data.groups[index];
  const rows = rowsOf(group);
  ranked = rows.filter(hasRank);
  chosen = ranked[0];
  for (const title of document.querySelectorAll(".group-title")) title.textContent = group.title;
  for (const part of document.querySelectorAll(".if-ranked")) part.hidden = !ranked.length;
  if (table) {
    byId("noise").hidden = !group.order_is_noise;
    say("ranking-extent", rankingExtent());
    say("shortened", rows.length < group.locations && shortened(rows));
    table.fill(rows);
    table.mark(chosen);
  }
  drawAll();
}

function rankingExtent() {
  if (group.ranked === 1) return "The only ranked location.";
  const drawn = Math.min(TOP, ranked.length);
  const all = `${count(group.ranked)} ranked locations`;
  if (drawn === group.ranked) return `All ${all}.`;
  const skips = ranked[drawn - 1].rank > drawn;
  return `The top ${drawn} of ${all}${skips ? ", leaving out any whose rank is hidden" : ""}.`;
}

function shortened(rows) {
  const kept = rows.filter(isRanked).length;
  const unranked = group.locations - group.ranked;
  const others = unranked ? `, and ${count(rows.length - kept)} of ${count(unranked)} unranked ones` : "";
  return (
    `To stay small, this page's charts, table and search hold the top ${count(kept)} of ` +
    `${count(group.ranked)} ranked locations${others}. The findings above use them all, ` +
    "and ranking.csv lists them all."
  );
}

function redrawFor(paper) {
  printing = paper;
  drawAll();
}

byId("group")?.addEventListener("change", (event) => showGroup(event.target.selectedIndex));
addEventListener("beforeprint", () => redrawFor(true));
addEventListener("afterprint", () => redrawFor(false));
// A phone reports a resize whenever its address bar slides away.
let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (document.body.clientWidth === drawnWidth) return;
  drawnWidth = document.body.clientWidth;
  drawAll();
});
showGroup(byId("group")?.selectedIndex ?? 0);
