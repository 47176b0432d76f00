// The map. Its outlines come projected, so this only colours, frames and moves them.

// ColorBrewer's PuOr, which stays apart under colour blindness. "No gap" is in the middle.
const DIVERGING = [PURPLE, "#998ec3", "#f7f7f7", "#f1a340", ORANGE];
const DEEPEST_ZOOM = 64;

function diverging(position) {
  const at = ((Math.max(-1, Math.min(1, position)) + 1) / 2) * (DIVERGING.length - 1);
  const stop = Math.min(Math.floor(at), DIVERGING.length - 2);
  return `color-mix(in srgb, ${DIVERGING[stop + 1]} ${(100 * (at - stop)).toFixed(1)}%, ${DIVERGING[stop]})`;
}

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
    // The hatching keeps its size on the screen.
    byId("hatch").setAttribute("patternTransform", `scale(${1 / this.svg.getScreenCTM().a}) rotate(45)`);
  }

  drag(event) {
    const moved = ["clientX", "clientY"].map((axis) => event[axis] - this.grip.event[axis]);
    this.grip.moved ||= Math.hypot(...moved) > 5;
    this.frame(this.zoom, this.grip.middle.map((at, i) => at - moved[i] / this.svg.getScreenCTM().a));
  }

  paint({ map: values, sides }) {
    const { ratio, title } = measures[data.signed];
    const [straight, back] = ratio ? [Math.log, Math.exp] : [Number, Number];
    // The scale has a least reach, or trifling gaps would be painted as deeply as grave ones.
    const least = ratio ? Math.log(1.5) : 0.05;
    const reach = values.reduce((most, value) => Math.max(most, value === null ? 0 : Math.abs(straight(value))), least);
    this.shapes.forEach((shape, index) => {
      const [value, { name }] = [values[index], shape.dataset];
      shape.style.fill = value === null ? "" : diverging(straight(value) / reach);
      const what = value === null ? "the gap is unknown" : `${title.toLowerCase()} ${figure(data.signed, value)}`;
      shape.firstChild.textContent = name ? `${name}: ${what}` : "Not in the data";
    });
    const spans = (texts) => texts.map((text) => element("span", {}, text));
    byId("scale-colours").style.background = `linear-gradient(to right, ${DIVERGING})`;
    byId("scale-words").replaceChildren(...spans(["Less", "More"].map((way) => `${way} common for ${sides.own}`)));
    byId("scale-ticks").replaceChildren(...spans([-1, -0.5, 0, 0.5, 1].map((at) => figure(data.signed, back(at * reach)))));
  }

  mark(location) {
    const own = this.shapes.filter((shape) => location && shape.dataset.location === location);
    byId("chosen-shape").setAttribute("d", own.map((shape) => shape.getAttribute("d")).join(""));
  }
}
