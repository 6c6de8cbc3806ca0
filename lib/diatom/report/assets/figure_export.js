// Buttons that save the SVG image of the enclosing figure, unchanged or as PNG.
const PNG_SCALE = 2.5; // 240 pixels an inch
const MAX_CANVAS_PIXELS = 16e6; // the limit of Safari on iOS

async function convertToPng(source) {
  const image = Object.assign(new Image(), { src: source });
  await image.decode();
  const scale = Math.min(PNG_SCALE, Math.sqrt(MAX_CANVAS_PIXELS / (image.width * image.height)));
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return URL.createObjectURL(await new Promise((resolve) => canvas.toBlob(resolve)));
}

customElements.define("figure-export", class extends HTMLElement {
  connectedCallback() {
    this.replaceChildren(...["svg", "png"].map((format) => Object.assign(document.createElement("button"), {
      textContent: `Save as ${format.toUpperCase()}`,
      onclick: async () => {
        const { src } = this.closest("figure").querySelector("img");
        const href = format === "png" ? await convertToPng(src) : src;
        Object.assign(document.createElement("a"), { href, download: `${this.dataset.fileStem}.${format}` }).click();
      },
    })));
  }
});
