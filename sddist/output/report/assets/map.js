// The map. Its outlines come projected, so this only colours, frames and moves them.

// ColorBrewer's PuOr, which stays apart under colour blindness. "No gap" is in the middle.
const DIVERGING = [PURPLE, "#998ec3", "#f7f7f7", "#f1a340", ORANGE];
const MIXED = "#6aa5d8";
const PALE = 0.3; // the strongest colour of an estimate that could be chance, and the faintest of a clear gap
const DEEPEST_ZOOM = 64;
const outlineOf = (shapes) => shapes.map((shape) => shape.getAttribute("d")).join("");

function diverging(position) {
  const at = ((position + 1) / 2) * (DIVERGING.length - 1);
  const stop = Math.min(Math.floor(at), DIVERGING.length - 2);
  return `color-mix(in srgb, ${DIVERGING[stop + 1]} ${(100 * (at - stop)).toFixed(1)}%, ${DIVERGING[stop]})`;
}

// `size` runs from -1 to 1.
const clearColour = (size) => diverging(Math.sign(size) * PALE + (1 - PALE) * size);
const paleColour = (size) => diverging(PALE * size);

class LocationMap {
  constructor(onChoose) {
    this.svg = byId("map-chart");
    this.shapes = [...byId("shapes").children];
    const boxes = this.shapes.filter((shape) => shape.dataset.location).map((shape) => shape.getBBox());
    const far = (end) => boxes.reduce((most, box) => Math.max(most, end(box)), 1);
    // The locations' shapes start at the origin. Other shapes may lie outside the frame.
    this.size = [far((box) => box.x + box.width), far((box) => box.y + box.height)];
    this.svg.style.aspectRatio = this.size.join(" / ");
    this.frame(1, this.size.map((side) => side / 2));

    byId("zoom-in").onclick = () => this.frame(Math.min(2 * this.zoom, DEEPEST_ZOOM), this.middle);
    byId("zoom-out").onclick = () => this.frame(Math.max(this.zoom / 2, 1), this.middle);
    this.svg.onpointerdown = (event) => (this.grip = { event, middle: this.middle, moved: false });
    this.svg.onpointermove = (event) => event.buttons && this.grip && this.drag(event);
    this.svg.onclick = ({ target: { dataset } }) => dataset.location && !this.grip?.moved && onChoose(dataset.location);
  }

  frame(zoom, middle) {
    const view = this.size.map((side) => side / zoom);
    this.zoom = zoom;
    this.middle = middle.map((at, i) => Math.max(view[i] / 2, Math.min(this.size[i] - view[i] / 2, at)));
    const corner = this.middle.map((at, i) => at - 0.51 * view[i]);
    this.svg.setAttribute("viewBox", [...corner, ...view.map((side) => 1.02 * side)].join(" "));
    this.svg.classList.toggle("zoomed", zoom > 1);
    // Patterns and badges keep their size on the screen.
    const pixel = 1 / this.svg.getScreenCTM().a;
    for (const id of ["hatch", "dots"]) byId(id).setAttribute("patternTransform", `scale(${pixel}) rotate(45)`);
    byId("badges").style.setProperty("--pixel", pixel);
  }

  drag(event) {
    const moved = ["clientX", "clientY"].map((axis) => event[axis] - this.grip.event[axis]);
    this.grip.moved ||= Math.hypot(...moved) > 5;
    this.frame(this.zoom, this.grip.middle.map((at, i) => at - moved[i] / this.svg.getScreenCTM().a));
  }

  paint({ map: { values, verdicts: said, borrowed }, sides, named }) {
    const { ratio, title } = measures[data.signed];
    const [straight, back] = ratio ? [Math.log, Math.exp] : [Number, Number];
    // The scale has a least reach, or trifling gaps would be painted as deeply as grave ones. Past
    // the 98th percentile it ends, or one extreme place would wash out the rest.
    const sizes = values.filter((value) => value !== null).map((value) => Math.abs(straight(value))).sort((a, b) => a - b);
    const reach = Math.max(ratio ? Math.log(1.5) : 5 / measures[data.signed].scale, sizes[Math.floor(0.98 * sizes.length)] ?? 0);
    this.shapes.forEach((shape, index) => {
      const [value, verdict, { name }] = [values[index], said[index], shape.dataset];
      const hasDirection = [verdicts.more, verdicts.less].includes(verdict);
      const colour = (hasDirection ? clearColour : paleColour)(Math.max(-1, Math.min(1, straight(value) / reach)));
      shape.style.fill = value === null ? "" : verdict === verdicts.mixed ? MIXED : colour;
      shape.classList.toggle("clear", hasDirection);
      const estimate = value === null ? "" : `. ${title}: ${figure(data.signed, value)}`;
      const rests = borrowed[index] ? ", mostly from similar places" : "";
      shape.firstChild.textContent = name ? `${name}: ${verdict}${estimate}${rests}` : "Not in the data";
    });
    byId("borrowed-shapes").setAttribute("d", outlineOf(this.shapes.filter((_, index) => borrowed[index])));
    byId("key-borrowed").hidden = !borrowed.includes(true);
    byId("key-mixed").hidden = !said.includes(verdicts.mixed);
    byId("key-unknown").hidden = !values.some((value, index) => value === null && said[index]);
    this.number(named);

    const spans = (texts) => texts.map((text) => element("span", {}, text));
    const stops = [-1, -0.5, 0, 0.5, 1];
    const band = (colour, from, to) => [from, (from + to) / 2, to].map((at) => `${colour(at)} ${50 + 50 * at}%`);
    const gradient = (colour) => `linear-gradient(to right, ${band(colour, -1, -0.001)}, ${band(colour, 0.001, 1)})`;
    byId("scale-colours").style.background = gradient(clearColour);
    byId("scale-pale").style.background = gradient(paleColour);
    byId("scale-words").replaceChildren(...spans([verdicts.less, verdicts.more].map((way) => `${capitalised(way)} for ${sides.own}`)));
    byId("scale-ticks").replaceChildren(...spans(stops.map((at) => figure(data.signed, back(at * reach)))));
  }

  // Outline and number the places that the findings name.
  number(named) {
    const badges = named.flatMap((location, index) =>
      this.shapesOf(location).slice(0, 1).map((shape) => {
        const { x, y, width, height } = shape.getBBox();
        const badge = document.createElementNS(this.svg.namespaceURI, "text");
        badge.style.transform = `translate(${x + width / 2}px, ${y + height / 2}px) scale(var(--pixel))`;
        badge.textContent = index + 1;
        return badge;
      }),
    );
    byId("badges").replaceChildren(...badges);
    byId("named-shapes").setAttribute("d", outlineOf(named.flatMap((location) => this.shapesOf(location))));
    byId("map-named").hidden = !badges.length;
  }

  shapesOf(location) {
    return this.shapes.filter((shape) => location && shape.dataset.location === location);
  }

  mark(location) {
    byId("chosen-shape").setAttribute("d", outlineOf(this.shapesOf(location)));
  }
}
