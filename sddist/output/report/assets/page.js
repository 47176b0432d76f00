// The address says what is chosen, and the page is drawn from it alone. So a view can be sent
// to someone, and Back and Forward cannot leave one part behind.

const LIST = ["search", "show", "sort", "page"];
const CHOICES = ["outcome", "group", "location", ...LIST];
// The page comes with every view, for a reader without scripts. From here on it holds one.
const views = all(".view").map((element, index) => ({ element, ...data.views[index] }));
for (const { element } of views) element.remove();
let chosen, current, beforeSheet;

function choicesOf(hash) {
  const given = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(CHOICES.filter((name) => given.has(name)).map((name) => [name, given.get(name)]));
}

const hashOf = (choices) => `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value))}`;

function render() {
  chosen = { ...Object.fromEntries(CHOICES.map((name) => [name, ""])), ...choicesOf(location.hash) };
  const outcome = views.some((view) => view.outcome === chosen.outcome) ? chosen.outcome : views[0].outcome;
  const offered = views.filter((view) => view.outcome === outcome);
  const view = offered.find(({ group }) => group === chosen.group) ?? offered[0];
  if (view !== current) enter(view);
  fill("unknown-group", chosen.group && chosen.group !== view.group && chosen);
  fill("unknown-outcome", chosen.outcome && chosen.outcome !== outcome && chosen);
  for (const menu of all("#menus select")) menu.value = view[menu.id];
  for (const option of all("#group option")) option.disabled = !offered.some(({ group }) => group === option.value);

  const isSheet = Boolean(view.list && chosen.location);
  view.element.classList.toggle("one-place", isSheet);
  view.list?.show(chosen);
  if (isSheet) showSheet(view.places, chosen.location, view.outcome && allOutcomes());
  // So that a link also opens in a new tab.
  for (const link of all("a[href*='=']", view.element)) {
    link.choices ??= choicesOf(link.hash);
    link.href = hashOf({ outcome, group: view.group, ...link.choices });
  }
}

const allOutcomes = () => views.find(({ outcome, group }) => !outcome && group === current.group).places;

function enter(view) {
  current?.element.remove();
  byId("views").append(view.element);
  current = view;
  document.title = view.title;
  if (view.isDrawn) return;
  view.isDrawn = true;
  for (const figure of all("[data-plot]")) drawPlot(figure, Number(figure.dataset.plot));
  if (view.map) new LocationMap(view.map);
  if (byId("table")) view.list = new LocationList(view.places, go);
  else if (view.places) showSheet(view.places);
}

// With "push", Back returns to exactly here.
function go(changes, how = "push") {
  const position = readersPosition();
  const hash = hashOf({ ...chosen, group: chosen.group || current.group, ...changes });
  history.replaceState(position, "", how === "push" ? null : hash);
  if (how === "push") history.pushState(position, "", hash);
  render();
  returnTo(position);
  note();
}

function openSheet(choices) {
  if (!chosen.location) beforeSheet = readersPosition();
  go(choices);
  revealSheet();
}

function revealSheet() {
  scrollTo(0, 0);
  byId("detail-name").focus({ preventScroll: true });
}

function closeSheet() {
  go({ location: "" });
  if (beforeSheet) comeBackTo(beforeSheet);
  else reveal(byId("locations"));
}

// A link changes only what it names.
function follow({ choices, hash }) {
  if (choices?.location) return openSheet(choices);
  go(!choices ? { location: "" } : choices.show ? { ...choices, search: "", page: "" } : { ...choices, page: "" });
  if (choices?.show) reveal(byId("locations"));
  else if (!choices) reveal(byId(hash.slice(1)));
  else if (chosen.location) revealSheet();
  else reveal(byId("top"));
}

const ACTIONS = {
  image: (figure) => saveImage(figure),
  csv: (figure, { csv }) => saveTable(figure, pooled(csv)),
  list: (figure) => saveTable(figure, csvOf(current.places, current.list.listed)),
  place: (figure) => saveTable(figure, csvOf(current.places, [Math.max(0, rowOf(current.places, chosen.location))])),
  outcomes: (figure) => saveTable(figure, csvOf(allOutcomes(), [rowOf(allOutcomes(), chosen.location)])),
  print: () => print(),
  close: closeSheet,
};

addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#'], [data-location], [data-action]");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { action, location } = target.dataset;
  if (action) ACTIONS[action](target.closest("figure"), target.dataset);
  else if (location) openSheet({ location });
  else follow(target);
});
for (const menu of all("#menus select")) {
  menu.onchange = () => go({ [menu.id]: menu.value, page: "", ...(menu.id === "outcome" && { sort: "" }) });
}

// An entry has a state if the reader has been there. Otherwise the address was typed or sent.
function arrive() {
  const position = history.state;
  clearTimeout(storing);
  render();
  const section = byId(current.list && LIST.some((name) => chosen[name]) ? "locations" : location.hash.slice(1));
  if (position) comeBackTo(position);
  else if (current.list && chosen.location) revealSheet();
  else if (section) reveal(section);
}

addEventListener("popstate", arrive);
arrive();
