// The address says what is chosen, and the page is drawn from it alone. So a view can be sent
// to someone, and Back and Forward cannot leave one part behind.

const table = data.pair ? null : new LocationTable(open, go);
const map = byId("map") ? new LocationMap(open) : null;
let view = {};
let group, rows, ranked, chosen;

function viewOf(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const names = ["group", "location", "search", "show", "sort", "page"];
  return Object.fromEntries(names.map((name) => [name, given.get(name) ?? ""]));
}

function go(changes, how = "assign") {
  const entries = Object.entries({ ...view, group: group.name, ...changes });
  location[how](`#${new URLSearchParams(entries.filter(([, value]) => value))}`);
  render();
}

function open(place, name = group.name) {
  go({ group: name, location: place });
  revealDetail();
}

function revealDetail() {
  byId("detail-name")?.focus({ preventScroll: true });
  byId("detail")?.scrollIntoView();
}

// The open location stays open.
const chooseGroup = (name) => go({ group: name, location: view.location || chosen?.location, page: "" });

function render() {
  const [before, groupBefore] = [view, group];
  view = viewOf(location.hash);
  group = data.groups.find(({ name }) => name === view.group) ?? data.groups[0];
  const changed = (...names) => group !== groupBefore || names.some((name) => view[name] !== before[name]);
  if (changed()) showGroup();
  if (changed("search", "show", "sort", "page")) table?.show(rows, view);
  if (changed("location")) {
    chosen = view.location ? rows.find((row) => row.location === view.location) : ranked[0];
    drawChosen();
  }
  table?.mark(chosen);
}

function showGroup() {
  const index = data.groups.indexOf(group);
  rows = rowsOf(group);
  ranked = rows.filter(hasRank);
  if (byId("group")) byId("group").selectedIndex = index;
  all(".finding").forEach((finding, place) => (finding.hidden = place !== index));
  for (const [kind, text] of Object.entries({ "group-title": group.title, ...group.sides })) {
    for (const part of all(`main .${kind}:not(svg *)`)) part.textContent = text;
  }
  for (const part of all(".if-ranked")) part.hidden = !ranked.length;
  for (const part of all(".if-noise")) part.hidden = !group.order_is_noise;
  if (!table) return;
  say("ranking-extent", ranked.length && rankingExtent());
  say("shortened", rows.length < group.locations && shortened());
  map?.paint(group);
  drawGroup();
}

function drawGroup() {
  if (ranked.length) drawRanking(ranked, open);
  const withOdds = rows.filter((row) => row.odds_ratio !== null);
  byId("funnel").hidden = withOdds.length < 3;
  if (!byId("funnel").hidden) drawFunnel(withOdds, group.typical, open);
}

function drawChosen() {
  if (byId("detail")) showDetail(chosen, group, view.location);
  map?.mark(view.location);
  if (data.times.length && ranked.length) drawHistory(ranked, chosen);
}

function rankingExtent() {
  if (group.ranked === 1) return "The only ranked location.";
  const drawn = Math.min(TOP, ranked.length);
  const every = `${count(group.ranked)} ranked locations`;
  if (drawn === group.ranked) return `All ${every}.`;
  const skips = ranked[drawn - 1].rank > drawn;
  return `The top ${drawn} of ${every}${skips ? ", leaving out any whose rank is hidden" : ""}.`;
}

function shortened() {
  const kept = rows.filter((row) => row.ranked).length;
  const unranked = group.locations - group.ranked;
  const others = unranked ? `, and ${count(rows.length - kept)} of ${count(unranked)} unranked ones` : "";
  return (
    `To stay small, this page's charts, table and search hold the top ${count(kept)} of ` +
    `${count(group.ranked)} ranked locations${others}. The findings above${map ? " and the map" : ""} ` +
    "use them all, and ranking.csv lists them all."
  );
}

function redraw() {
  if (table) drawGroup();
  map?.frame(map.zoom, map.middle);
  drawChosen();
}

// A link changes only what it names, and a link to a section leaves the address alone.
for (const link of all("a[href^='#']")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const target = viewOf(link.hash);
    if (target.location) return open(target.location, target.group);
    if (target.group) chooseGroup(target.group);
    byId(target.group ? "findings" : link.hash.slice(1)).scrollIntoView();
  };
}
byId("group")?.addEventListener("change", ({ target }) => chooseGroup(data.groups[target.selectedIndex].name));
addEventListener("hashchange", render);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    printing = event === "beforeprint";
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
render();
if (view.location) revealDetail();
