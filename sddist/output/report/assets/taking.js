// Taking a table or a figure away. Nothing is fetched: each file is made from the page itself.

const SHARPNESS = 2; // pixels of the image to one of the page

function save(blob, figure, suffix) {
  const parts = [figure.querySelector("figcaption strong"), byId("detail").contains(figure) && byId("detail-name"), byId("compared"), byId("question")];
  const name = parts.filter(Boolean).map((part) => part.textContent.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 45)).join(" - ");
  const href = URL.createObjectURL(blob);
  element("a", { href, download: `${name}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The mark of UTF-8 makes a spreadsheet read accents rightly.
const saveTable = (figure, csv) => save(new Blob(["\ufeff", csv], { type: "text/csv" }), figure, "csv");

// The browser draws a copy of the figure, between the page's title and its caveat. The copy lies
// outside `main`, so that it is laid out alike on every screen.
async function saveImage(figure) {
  const picture = byId("stamp").content.firstElementChild.cloneNode(true);
  const place = byId("detail").contains(figure) ? [element("h2", {}, byId("detail-name").textContent)] : [];
  picture.querySelector("figure").replaceWith(...place, figure.cloneNode(true));
  document.body.append(picture);
  const { offsetWidth: width, offsetHeight: height } = picture;
  picture.remove();

  const frame = drawing("foreignObject", { width, height }, document.querySelector("style").cloneNode(true), picture);
  const source = new XMLSerializer().serializeToString(drawing("svg", { width, height }, frame));
  // XML cannot hold the control characters that a name may.
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(source.replace(/[\0-\x08\v\f\x0e-\x1f]/g, ""))}` });
  await image.decode();
  const canvas = element("canvas", { width: SHARPNESS * width, height: SHARPNESS * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save(blob, figure, "png"));
}
