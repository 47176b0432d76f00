// The map. Its outlines come projected and its shapes painted, so this only frames and moves them.

const DEEPEST_ZOOM = 64;
const DRAWN_WIDTH = 800; // the size, in pixels, at which patterns and badges are as the styles say

class LocationMap {
  constructor({ outlines, locations, styles, tips, badges }) {
    this.svg = byId("map-chart");
    const [ds, places] = [outlines, locations].map(pooled);
    const shapes = ds.map((d, row) =>
      drawing("path", { d, class: inRow(styles, row), ...(places[row] && { "data-location": places[row] }) }, drawing("title", {}, inRow(tips, row))),
    );
    for (const shape of shapes) byId("shapes").append(shape);
    const outline = (style) => ds.filter((_, row) => shapes[row].classList.contains(style)).join("");
    byId("borrowed-shapes").setAttribute("d", outline("borrowed"));
    byId("named-shapes").setAttribute("d", outline("named"));
    for (const [row, text] of badges) {
      const { x, y, width, height } = shapes[row].getBBox();
      const badge = drawing("text", {}, text);
      badge.style.translate = `${x + width / 2}px ${y + height / 2}px`;
      byId("badges").append(badge);
    }

    // The locations' shapes start at the origin. Other shapes may lie outside the frame.
    const boxes = shapes.filter((shape) => shape.dataset.location).map((shape) => shape.getBBox());
    const far = (end) => boxes.reduce((most, box) => Math.max(most, end(box)), 1);
    this.size = [far((box) => box.x + box.width), far((box) => box.y + box.height)];
    this.svg.style.aspectRatio = this.size.join(" / ");
    this.frame(1, this.size.map((side) => side / 2));

    byId("zoom-in").onclick = () => this.frame(Math.min(2 * this.zoom, DEEPEST_ZOOM), this.middle);
    byId("zoom-out").onclick = () => this.frame(Math.max(this.zoom / 2, 1), this.middle);
    this.svg.onpointerdown = (event) => (this.grip = { event, middle: this.middle, moved: false });
    this.svg.onpointermove = (event) => event.buttons && this.grip && this.drag(event);
    this.svg.onclick = (event) => this.grip?.moved && event.stopPropagation();
  }

  frame(zoom, middle) {
    const view = this.size.map((side) => side / zoom);
    this.zoom = zoom;
    this.middle = middle.map((at, i) => Math.max(view[i] / 2, Math.min(this.size[i] - view[i] / 2, at)));
    const corner = this.middle.map((at, i) => at - 0.51 * view[i]);
    this.svg.setAttribute("viewBox", [...corner, ...view.map((side) => 1.02 * side)].join(" "));
    this.svg.classList.toggle("zoomed", zoom > 1);
    const pixel = Math.max(view[0], 1.4 * view[1]) / DRAWN_WIDTH;
    for (const pattern of all("pattern", this.svg)) pattern.setAttribute("patternTransform", `scale(${pixel}) rotate(45)`);
    this.svg.style.setProperty("--pixel", pixel);
  }

  drag(event) {
    const moved = ["clientX", "clientY"].map((axis) => event[axis] - this.grip.event[axis]);
    this.grip.moved ||= Math.hypot(...moved) > 5;
    this.frame(this.zoom, this.grip.middle.map((at, i) => at - moved[i] / this.svg.getScreenCTM().a));
  }
}
