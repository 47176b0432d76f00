// The reader's place on the page. It is kept as a section and its offset, and not as a scroll
// position, since what lies above it changes height with the group and the location.

history.scrollRestoration = "manual";
const focusedAt = new Map(); // for each address, the control that was used to leave it

function readersPlace() {
  const sections = all("main section").filter((section) => section.checkVisibility());
  const box = (section) => section.getBoundingClientRect();
  const inSight = sections.filter((section) => box(section).bottom > 0 && box(section).top < innerHeight);
  const section =
    inSight.find((each) => each.contains(document.activeElement)) ??
    inSight.findLast((each) => box(each).top < innerHeight / 2);
  return section && scrollY ? { section: section.id, top: box(section).top, scrollY } : { scrollY };
}

function returnTo(place) {
  const section = byId(place.section);
  if (section?.checkVisibility()) scrollBy(0, section.getBoundingClientRect().top - place.top);
  else scrollTo(0, place.scrollY);
}

// Start a new entry in the history, from which Back returns to exactly here.
function leaveFor(hash) {
  focusedAt.set(location.hash, document.activeElement);
  history.replaceState(readersPlace(), "");
  history.pushState(readersPlace(), "", hash);
}

function comeBack() {
  returnTo(history.state);
  focusedAt.get(location.hash)?.focus({ preventScroll: true });
}

let scrollTimer;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => history.replaceState(readersPlace(), ""), 200);
});
