// The live view: boxes, and behind them the preview while it is asked for.
const BOXES_LAST_MS = 3000;

class CameraView {
  constructor() {
    this.caption = "";
    $("picture").onload = ({ target }) => this.setShape(target.naturalWidth, target.naturalHeight);
  }

  showBoxes({ width, height, objects }) {
    this.setShape(width, height);
    const box = ({ label, score, box: [x1, y1, x2, y2] }) => {
      const percent = (pixels, whole) => `${(100 * pixels) / whole}%`;
      const style = {
        left: percent(x1, width),
        top: percent(y1, height),
        width: percent(x2 - x1, width),
        height: percent(y2 - y1, height),
      };
      // The label goes where the picture's edge does not cut it off.
      const place = (y1 < 0.09 * height ? ".high" : "") + (x1 > 0.7 * width ? ".right" : "");
      return h(`div.box${place}`, { style }, h("span", {}, label, h("small", {}, ` ${Math.round(100 * score)}%`)));
    };
    fill($("boxes"), objects.map(box));
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => fill($("boxes")), BOXES_LAST_MS);
  }

  showPicture(blob) {
    URL.revokeObjectURL($("picture").src);
    Object.assign($("picture"), { src: URL.createObjectURL(blob), hidden: false });
    this.explain(this.caption);
  }

  /** The caption shows while there is no picture. */
  explain(caption) {
    this.caption = caption;
    fill($("caption"), $("picture").hidden && caption);
  }

  hidePicture() {
    $("picture").hidden = true;
  }

  clear() {
    this.hidePicture();
    fill($("boxes"));
  }

  setShape(width, height) {
    if (width > 0 && height > 0) $("stage").style.setProperty("--shape", width / height);
  }
}
