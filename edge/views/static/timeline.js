// A bar of segments over a time axis.
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const TICK_ROOM_PX = 80;

class Timeline {
  /** `onPick` gets a segment and the seconds after its start. */
  constructor(onPick) {
    this.segments = [];
    this.bar = h("div.bar", { role: "img", ariaLabel: "Timeline. The list below has the same segments." });
    this.marker = h("div.marker", { hidden: true });
    this.axis = h("div.axis");
    this.element = h("div.timeline", {}, this.bar, this.marker, this.axis);
    this.bar.onclick = (event) => {
      const [segment, moment] = this.under(event);
      if (segment) onPick(segment, (moment - segment.from) / 1000);
    };
    this.bar.onmousemove = (event) => {
      const [segment] = this.under(event);
      this.bar.title = segment ? this.describe(segment) : "";
    };
    new ResizeObserver(() => this.drawAxis()).observe(this.bar);
  }

  /** Fills the width with the part of the day that has segments. Those that fail `isLit` are dimmed. */
  show(segments, [dayFrom, dayTo], isLit) {
    this.segments = segments;
    this.element.hidden = !segments.length;
    this.from = Math.max(dayFrom, segments[0]?.from ?? dayFrom);
    this.to = Math.min(dayTo, segments.reduce((to, segment) => Math.max(to, segment.to), this.from + 1000));
    const piece = (segment) => {
      const [left, right] = [Math.max(this.percent(segment.from), 0), Math.min(this.percent(segment.to), 100)];
      const style = { left: `${left}%`, width: `${right - left}%`, backgroundColor: colourOf(segment.label) };
      return h(`div.piece${segment.isOpen ? ".open" : ""}${isLit(segment) ? "" : ".dim"}`, { style });
    };
    fill(this.bar, segments.map(piece));
    this.drawAxis();
  }

  mark(moment) {
    this.marker.hidden = !(moment >= this.from && moment <= this.to);
    this.marker.style.left = `${this.percent(moment)}%`;
  }

  drawAxis() {
    if (!this.segments.length) return;
    const width = this.bar.clientWidth;
    const leastS = ((this.to - this.from) / 1000 / Math.max(width, 1)) * TICK_ROOM_PX;
    const step = 1000 * (TICK_STEPS_S.find((seconds) => seconds >= leastS) ?? TICK_STEPS_S.at(-1));
    const offset = zoneOffset(this.from);
    const ticks = [];
    for (let moment = Math.ceil((this.from + offset) / step) * step - offset; moment < this.to; moment += step) {
      const hasRoom = (1 - this.percent(moment) / 100) * width > (step < 60e3 ? 58 : 40);
      const text = clockTime(moment).slice(0, step < 60e3 ? 8 : 5);
      ticks.push(h("span", { style: { left: `${this.percent(moment)}%` } }, hasRoom && text));
    }
    fill(this.axis, ticks);
  }

  percent(moment) {
    return (100 * (moment - this.from)) / (this.to - this.from);
  }

  under(event) {
    const { left, width } = this.bar.getBoundingClientRect();
    const moment = this.from + ((event.clientX - left) / width) * (this.to - this.from);
    return [this.segments.findLast(({ from, to }) => from <= moment && moment <= to), moment];
  }

  describe(segment) {
    const heading = `${activityName(segment)}, ${clockTime(segment.from)} to ${clockTime(segment.to)}`;
    return [heading, Object.keys(segment.objects).join(", ")].join("\n").trim();
  }
}
