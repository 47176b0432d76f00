// The address says what is chosen, and the page is drawn from it alone. So a view can be sent
// to someone, and Back and Forward cannot leave one part behind.

const table = data.places ? new LocationTable(open, go) : null;
const map = byId("map") ? new LocationMap(open) : null;
let view = {};
let group, rows, ranked, chosen;

function viewOf(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const names = ["group", "location", "search", "show", "sort", "page"];
  return Object.fromEntries(names.map((name) => [name, given.get(name) ?? ""]));
}

function go(changes, how = "push") {
  const entries = Object.entries({ ...view, group: group.name, ...changes });
  const hash = `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
  const place = readersPlace();
  if (how === "push") leaveFor(hash);
  else history.replaceState(place, "", hash);
  render();
  returnTo(place);
}

function open(place, name = group.name) {
  go({ group: name, location: place });
  revealDetail();
}

function revealDetail() {
  byId("detail-name").focus({ preventScroll: true });
  byId("detail").scrollIntoView();
}

function reveal(id) {
  byId(id).scrollIntoView();
  byId(id).tabIndex = -1;
  byId(id).focus({ preventScroll: true });
}

function render() {
  const [before, groupBefore] = [view, group];
  view = viewOf(location.hash);
  const asked = data.groups.find(({ name }) => name === view.group);
  group = asked ?? data.groups[0];
  const isUnknown = view.group && !asked;
  say("unknown-group", isUnknown && `This report has no group “${view.group}”. It shows ${group.title} instead.`);
  if (isUnknown) view.location = ""; // or one group's figures would be read as another's
  const changed = (...names) => group !== groupBefore || names.some((name) => view[name] !== before[name]);
  if (changed()) showGroup();
  if (changed("search", "show", "sort", "page")) table?.show(rows, view);
  if (changed("location")) {
    chosen = data.places ? rows.find((row) => row.location === view.location) : rows[0];
    drawChosen();
  }
  table?.mark(chosen);
}

function showGroup() {
  const index = data.groups.indexOf(group);
  rows = rowsOf(group);
  ranked = rows.filter(hasRank);
  for (const menu of all(".group-menu")) menu.selectedIndex = index;
  for (const part of all(".of-group")) part.hidden = Number(part.dataset.group) !== index;
  byId("compared").textContent = group.title;
  for (const [kind, text] of Object.entries({ "group-title": group.title, ...group.sides })) {
    for (const part of all(`main .${kind}:not(svg *)`)) part.textContent = text;
  }
  for (const part of all(".if-ranked")) part.hidden = !ranked.length;
  for (const part of all(".if-noise")) part.hidden = !group.order_is_noise;
  if (data.places) {
    say("ranking-extent", ranked.length && rankingExtent());
    say("shortened", rows.length < group.locations && shortened());
    map?.paint(group);
  }
  drawGroup();
}

function drawGroup() {
  if (data.period) {
    byId("trend-chart").hidden = !hasSeries(group.periods);
    if (hasSeries(group.periods)) drawPeriods("trend-chart", group.periods);
  }
  if (!data.places) return;
  if (ranked.length) drawRanking(ranked, open);
  const withOdds = ranked.filter((row) => row.odds_ratio_low > 0 && row.odds_ratio_high > 0);
  byId("funnel").hidden = withOdds.length < 3 || !group.typical;
  if (!byId("funnel").hidden) drawFunnel(withOdds, group.typical, open);
}

function drawChosen() {
  showDetail(chosen, group, view.location);
  map?.mark(view.location);
  if (data.times.length && ranked.length) drawHistory(ranked, chosen);
}

function rankingExtent() {
  if (group.ranked === 1) return "This is the only ranked location.";
  const drawn = Math.min(TOP, ranked.length);
  return `These are ${drawn === group.ranked ? "all" : `the top ${drawn} of`} ${count(group.ranked)} ranked locations.`;
}

function shortened() {
  const unranked = group.locations - group.ranked;
  const others = unranked ? `, and ${count(rows.length - ranked.length)} of ${count(unranked)} unranked ones` : "";
  return (
    `To stay small, this page's charts, table and search hold the top ${count(ranked.length)} of ` +
    `${count(group.ranked)} ranked locations${others}. The findings above${map ? " and the map" : ""} ` +
    "use them all, and ranking.csv lists them all."
  );
}

function redraw() {
  drawGroup();
  map?.frame(map.zoom, map.middle);
  drawChosen();
}

// A link changes only what it names, and a link to a section leaves the address alone.
function follow(hash) {
  const target = viewOf(hash);
  if (target.location) return open(target.location, target.group);
  if (target.show) go({ show: target.show, search: "", page: "" });
  else if (target.group) go({ group: target.group, page: "" });
  else leaveFor(location.hash);
  reveal(target.show ? "locations" : target.group ? "compared" : hash.slice(1));
}

for (const link of all("a[href^='#']")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.hash);
  };
}
for (const menu of all(".group-menu")) {
  menu.onchange = () => go({ group: data.groups[menu.selectedIndex].name, page: "" });
}
byId("print-place")?.addEventListener("click", () => {
  document.body.classList.add("one-place");
  print();
});

// An entry has a state if the reader has been there. Otherwise the address was typed or sent.
function arrive() {
  render();
  if (history.state) comeBack();
  else if (data.places && view.location) revealDetail();
  else byId(location.hash.slice(1))?.scrollIntoView();
}

addEventListener("popstate", arrive);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    printing = event === "beforeprint";
    if (!printing) document.body.classList.remove("one-place");
    redraw();
  });
}
// A phone reports a resize whenever its address bar slides away.
let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (document.body.clientWidth === drawnWidth) return;
  drawnWidth = document.body.clientWidth;
  redraw();
});
arrive();
