// One rig's day: the timeline, time per activity, and its segments with a search by object.
const ROWS_AT_ONCE = 50;
const CHIPS_A_ROW = 8;

class DayView {
  /** `onPick` gets a segment and the seconds after its start. */
  constructor(parent, { controls, onPick = () => {}, newestFirst = false, whenEmpty = "Nothing on this day." }) {
    Object.assign(this, { onPick, newestFirst, whenEmpty, segments: [], rowCount: ROWS_AT_ONCE });
    this.timeline = new Timeline((segment, afterS) => this.pick(segment, afterS, true));
    this.totals = h("ul.totals");
    this.note = h("p.quiet");
    this.answer = h("p.answer", { role: "status" });
    this.list = h("ol.segments");
    this.labels = h("datalist", { id: "object-labels" });
    this.search = h("input", { type: "search", placeholder: "Find an object", ariaLabel: "Find an object" });
    this.search.setAttribute("list", this.labels.id);
    this.search.oninput = () => this.draw(ROWS_AT_ONCE);
    this.more = h("button.more", { onclick: () => this.draw(this.rowCount + 4 * ROWS_AT_ONCE) });
    const heading = (title, ...tools) => h("header", {}, h("h2", {}, title), h("div.tools", {}, ...tools));
    this.listCard = h("section.card", {}, heading("Segments", this.search, this.labels), this.answer, this.list, this.more);
    parent.classList.add("day");
    parent.append(
      h("section.card", {}, heading("Timeline", controls), this.timeline.element, this.totals, this.note),
      this.listCard,
    );
  }

  /** `segments` are in order of time. Those of other days are found by the search only. */
  show(segments, day) {
    const rowCount = day === this.day ? this.rowCount : ROWS_AT_ONCE;
    Object.assign(this, { segments, day, bounds: dayBounds(day) });
    const labels = [...new Set(segments.flatMap((segment) => Object.keys(segment.objects)))].sort();
    // Replacing the suggestions would close them under the user's finger.
    if (String(labels) !== this.suggested) fill(this.labels, options(labels));
    this.suggested = String(labels);
    this.draw(rowCount);
  }

  draw(rowCount) {
    const query = this.search.value.trim().toLowerCase();
    const matching = this.matcher(query);
    const today = this.segments.filter(({ from, to }) => to > this.bounds[0] && from < this.bounds[1]);
    this.rowCount = rowCount;
    this.rows = query ? this.segments.filter(matching) : [...today];
    this.timeline.show(today, this.bounds, (segment) => !query || matching(segment));
    this.drawTotals(today);
    const isUnsure = today.some((segment) => !segment.clock_synced);
    fill(this.note, today.length ? isUnsure && "The camera's clock is unverified, so times may be off." : this.whenEmpty);
    fill(this.answer, query && this.lastSeen(query, matching));
    if (this.newestFirst || query) this.rows.reverse();
    fill(this.list, this.rows.slice(0, rowCount).map((segment) => this.row(segment, query && matching(segment))));
    this.listCard.hidden = !this.segments.length;
    this.more.hidden = this.rows.length <= rowCount;
    this.more.textContent = `Show more (${this.rows.length - rowCount} left)`;
  }

  /** Gives a segment's label that matches. A whole name wins, so that "car" does not find carrots. */
  matcher(query) {
    const labelsOf = (segment) => Object.keys(segment.objects);
    const isWhole = (label) => label.toLowerCase() === query;
    const isPart = (label) => label.toLowerCase().includes(query);
    const test = query && this.segments.some((segment) => labelsOf(segment).some(isWhole)) ? isWhole : isPart;
    return (segment) => labelsOf(segment).find(test);
  }

  lastSeen(query, matching) {
    const segment = this.rows.at(-1);
    if (!segment) return `No “${query}” was seen.`;
    const label = matching(segment);
    const sighting = sightingOf(segment, label);
    const when = sighting
      ? `at ${timeName(segment.from + 1000 * sighting[1], this.day)}`
      : `between ${timeName(segment.from, this.day)} and ${clockTime(segment.to)}`;
    return ["Last seen: ", h("strong", {}, label), ` ${when}, while ${segment.label}.`];
  }

  drawTotals(today) {
    const totals = new Map();
    for (const { label, from, to } of today) {
      totals.set(label, (totals.get(label) ?? 0) + Math.min(to, this.bounds[1]) - Math.max(from, this.bounds[0]));
    }
    const item = ([label, total]) => h("li", {}, h("span", {}, swatch(label), label), h("b", {}, duration(total / 1000)));
    fill(this.totals, [...totals].sort((a, b) => b[1] - a[1]).map(item));
  }

  row(segment, found) {
    const objects = Object.entries(segment.objects).sort((a, b) => (b[0] === found) - (a[0] === found) || b[1] - a[1]);
    const seek = (label) => (event) => {
      event.stopPropagation();
      this.pick(segment, sightingOf(segment, label)?.[0] ?? 0);
    };
    const control = segment.video ? "button" : "span";
    const chip = ([label, seconds]) =>
      h(`${control}.chip${label === found ? ".found" : ""}`, { onclick: seek(label) }, label,
        h("small", {}, seconds < 1 ? "<1 s" : duration(seconds)));
    const rest = objects.slice(CHIPS_A_ROW).map(([label]) => label);
    const row = h(segment.video ? "li.playable" : "li", { onclick: seek(found) },
      segment.thumbnail && h("img", { src: segment.thumbnail, alt: "" }),
      h("div.what", {},
        h(`${control}.name`, {}, swatch(segment.label), activityName(segment)),
        h("span.quiet", {}, `${timeName(segment.from, this.day)} · ${duration((segment.to - segment.from) / 1000)}`,
          segment.isOpen && " so far")),
      h("div.chips", {}, segment.isOpen && h("span.quiet", {}, "Its objects are listed when it ends."),
        objects.slice(0, CHIPS_A_ROW).map(chip),
        rest.length > 0 && h("span.chip", { title: rest.join(", ") }, `+${rest.length}`)));
    row.classList.toggle("picked", segment.from === this.pickedFrom);
    return row;
  }

  pick(segment, afterS, mustReveal = false) {
    const position = this.rows.indexOf(segment);
    this.pickedFrom = segment.from;
    if (position >= this.rowCount) this.draw(position + ROWS_AT_ONCE);
    [...this.list.children].forEach((row, index) => row.classList.toggle("picked", index === position));
    if (mustReveal && !segment.video) this.list.children[position]?.scrollIntoView({ block: "nearest" });
    this.onPick(segment, afterS);
  }
}

function sightingOf(segment, label) {
  return Object.hasOwn(segment.sightings ?? {}, label) ? segment.sightings[label] : null;
}
