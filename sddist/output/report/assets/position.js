// The reader's position: a block of the page and its distance from the top of the screen. A scroll
// offset would not do, since what lies above changes with the group, the screen's width and paper.

history.scrollRestoration = "manual";
const BLOCKS = "h1, h2, h3, p, li, tr, summary, .plot, .map-frame";

function readersPosition() {
  const focused = document.activeElement;
  const focus = selectorOf(focused);
  const below = byId("menus")?.getBoundingClientRect().bottom ?? 0;
  const isInSight = (block) => {
    const { top, bottom } = block.getBoundingClientRect();
    return block.checkVisibility() && bottom > below && top < innerHeight;
  };
  const blocks = all(BLOCKS, current.element).filter(isInSight);
  const block = blocks.findLast((each) => each.contains(focused)) ?? blocks[0];
  const section = block?.closest("section");
  if (!scrollY || !section) return { focus, scrollY };
  const [top, sectionTop] = [block, section].map((each) => each.getBoundingClientRect().top);
  return { focus, scrollY, view: views.indexOf(current), section: section.id, sectionTop, block: all(BLOCKS, section).indexOf(block), top };
}

// Links are made anew with each page of the list, so a control is known by a selector.
function selectorOf(control) {
  if (control.id) return `#${CSS.escape(control.id)}`;
  const section = control.closest("section");
  return section && control.hash ? `#${section.id} a[href="${control.getAttribute("href")}"]` : null;
}

function returnTo(position) {
  const section = byId(position.section);
  if (!section?.checkVisibility()) return scrollTo(0, position.scrollY);
  // In another view, the section has other blocks.
  const block = position.view === views.indexOf(current) && all(BLOCKS, section)[position.block];
  const [anchor, top] = block && block.checkVisibility() ? [block, position.top] : [section, position.sectionTop];
  scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function comeBackTo(position) {
  returnTo(position);
  if (position.focus) document.querySelector(position.focus)?.focus({ preventScroll: true });
}

function reveal(target) {
  if (target.matches("details")) target.open = true;
  target.querySelector(":scope > details")?.setAttribute("open", "");
  target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

// The position is noted as the reader scrolls, since by the time of a resize it is already lost.
let [noted, notedWidth, isPrinting, storing] = [{ scrollY: 0 }, innerWidth, false, null];

function note() {
  if (isPrinting || innerWidth !== notedWidth) return;
  noted = readersPosition();
  // Browsers limit how often the history may be written.
  clearTimeout(storing);
  storing = setTimeout(() => history.replaceState(noted, ""), 200);
}

addEventListener("scroll", note);
addEventListener("focusin", note);
addEventListener("resize", () => {
  // A phone also reports a resize whenever its address bar slides away.
  if (isPrinting || innerWidth === notedWidth) return;
  notedWidth = innerWidth;
  returnTo(noted);
});

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  if (isPrinting) return;
  note();
  isPrinting = true;
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  isPrinting = false;
  comeBackTo(noted);
});
