
// The page's controls. Text from a cluster enters the document only as text nodes.

const byID = id => document.getElementById(id);

function element(tag, attributes, ...children) {
  const node = Object.assign(document.createElement(tag), attributes);
  node.append(...children);
  return node;
}

async function unpack(id) {
  const text = atob(byID(id).content.textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function diffTable(diff) {
  const value = (text, className) => element("td", { className: text ? className : "muted" }, text || "(absent)");
  return element("table", { className: "diff" },
    element("tr", {}, ...["Field", "Before", "After"].map(title => element("th", { scope: "col" }, title))),
    ...diff.map(([path, from, to]) => element("tr", {}, element("th", { scope: "row" }, path), value(from, "fail"), value(to, "pass"))));
}

function describe(data, lane, index) {
  const name = element("b", {}, laneName(lane));
  if (index < 0) return [element("p", {}, name, " has no events in this scenario.")];
  const detail = data.details[lane.detail[index]], version = lane.version[index];
  const facts = [`at ${formatTime(lane.at[index])}`, `event ${index + 1} of ${lane.at.length}`];
  if (detail.kind === "change" && version !== ABSENT) {
    const before = index > 0 ? lane.version[index - 1] : lane.initial;
    const returned = version !== before && (version === lane.initial || lane.version.indexOf(version) < index);
    facts.push(`${returned ? "back to " : ""}version ${version}`);
  }
  const nodes = [element("p", {}, name, " ", detail.title, element("span", { className: "muted" }, " · " + facts.join(" · ")))];
  if (detail.diff) nodes.push(diffTable(detail.diff));
  if (detail.text) nodes.push(element("pre", {}, detail.text));
  return nodes;
}

// Returns the first mark at which a lane goes back to earlier content, among those that fit, or -1.
function firstReturn(lane, fits) {
  const seen = new Set([lane.initial]);
  return lane.version.findIndex((version, i) => {
    const again = seen.has(version) && version !== ABSENT && version !== lane.version[i - 1] && fits(i);
    seen.add(version);
    return again;
  });
}

// Returns the mark that best shows what is wrong in a lane, or -1. The offence says when the finding was
// made, which fields it is about, and whether they keep returning to earlier values.
function tellingMark(data, lane, { at = Infinity, paths = [], returns = false }) {
  const steps = data.tracks[0], detail = i => data.details[lane.detail[i]];
  const began = steps.at.findLast((time, i) => time < at && steps.version[i] !== ABSENT) ?? 0;
  const under = (path, field) => path === field || [".", "["].some(next => path.startsWith(field + next));
  const changes = i => detail(i).kind === "change", alarms = i => detail(i).kind === "alarm";
  const offends = i => changes(i) && (detail(i).diff ?? []).some(([path]) => paths.some(field => under(path, field)));
  const last = (fits, from = 0) => lane.at.findLastIndex((time, i) => time >= from && time <= at && fits(i));
  return [
    returns ? firstReturn(lane, i => changes(i) && lane.at[i] >= began) : -1,
    last(offends), last(alarms, began), last(changes, began), last(alarms), last(changes), last(() => true),
  ].find(i => i >= 0) ?? lane.at.length - 1;
}

class Controls {
  constructor(viewport) {
    const chart = this.chart = new Chart(viewport);
    viewport.addEventListener("keydown", event => chart.data && this.key(event));
    viewport.addEventListener("scroll", () => chart.redraw());
    new ResizeObserver(() => chart.redraw()).observe(viewport);
    this.followPointer(chart.canvas);
    byID("scenario").addEventListener("change", event => this.open(event.target.value));
    byID("filter").addEventListener("input", event => chart.filter(event.target.value));
    byID("zoom-in").addEventListener("click", () => this.zoom(2));
    byID("zoom-out").addEventListener("click", () => this.zoom(1 / 2));
    byID("zoom-fit").addEventListener("click", () => this.zoom(0));
    document.addEventListener("click", async event => {
      const link = event.target.closest("[data-timeline]");
      if (!link) return;
      event.preventDefault();
      await this.open(link.dataset.timeline, link.dataset.object, link.dataset.offence);
      byID("timeline").scrollIntoView();
      viewport.focus({ preventScroll: true });
    });
  }

  async open(id, object, offence = "{}") {
    const { chart } = this, notice = byID("thinned");
    this.wanted = byID("scenario").value = id;
    chart.viewport.ariaBusy = "true";
    try {
      const data = await unpack(id);
      if (this.wanted !== id) return;
      byID("filter").value = "";
      chart.load(data);
      notice.textContent = data.notes?.join(" ") ?? "";
      const own = data.lanes.find(lane => object ? laneName(lane) === object : lane.finding), log = data.tracks.at(-1);
      // A controller or a component has no events of its own, so the log shows what went wrong.
      const lane = own && !own.at.length && log.alarms.at.length ? log : own;
      if (lane) this.frame(lane, tellingMark(data, lane, JSON.parse(offence)));
      else this.select(data.tracks[0], nearestMark(data.tracks[0], 0));
    } catch (error) {
      notice.textContent = `This timeline cannot be shown: ${error.message}`;
    }
    notice.hidden = !notice.textContent;
    chart.viewport.ariaBusy = "false";
  }

  // Selects a mark. A loop fills a fraction of a long scenario, so the view closes in on its step.
  frame(lane, index) {
    const { chart } = this, steps = chart.data.tracks[0], step = markAt(steps, lane.at[index]);
    const from = steps.at[step], span = (steps.at[step + 1] ?? chart.data.length) - from;
    if (lane.changes > 4 && span < chart.data.length / 3) chart.show(from - span / 2, span * 1.6);
    this.select(lane, index);
  }

  select(lane, index) {
    this.time = lane.at[index] ?? this.time ?? 0;
    this.chart.select(lane, index);
    byID("detail").replaceChildren(...describe(this.chart.data, lane, index));
    byID("detail").scrollTop = 0;
  }

  zoom(factor) {
    const { chart, time } = this, inView = time >= chart.from && time <= chart.from + chart.span;
    chart.zoom(factor, inView ? time : chart.from + chart.span / 2);
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { rows, selected: { lane, index } } = this.chart;
    const clamp = (value, length) => Math.min(Math.max(value, 0), length - 1);
    const along = to => this.select(lane, clamp(to, lane.at.length));
    const across = by => {
      const next = rows[clamp(rows.indexOf(lane) + by, rows.length)], time = this.time;
      this.select(next, nearestMark(next, time));
      this.time = time; // Going down the lanes keeps to one moment.
    };
    const stride = event.shiftKey ? Math.ceil(lane.at.length / 20) : 1;
    const action = {
      ArrowLeft: () => along(index - stride), ArrowRight: () => along(index + stride),
      Home: () => along(0), End: () => along(Infinity),
      ArrowUp: () => across(-1), ArrowDown: () => across(1), PageUp: () => across(-10), PageDown: () => across(10),
      "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(1 / 2), "0": () => this.zoom(0),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  followPointer(canvas) {
    const { chart } = this;
    let drag = null;
    canvas.addEventListener("pointerdown", event => {
      if (!chart.data || event.button !== 0) return;
      drag = { x: event.offsetX, from: chart.from, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
      const lane = chart.data && chart.laneAt(event.offsetY);
      canvas.title = lane && event.offsetX < chart.left ? laneName(lane) : "";
      if (!drag) return;
      drag.moved ||= Math.abs(event.offsetX - drag.x) > 4;
      if (drag.moved) chart.show(drag.from - (event.offsetX - drag.x) * chart.span / chart.plotWidth, chart.span);
    });
    canvas.addEventListener("pointerup", event => {
      const lane = drag && !drag.moved && chart.laneAt(event.offsetY);
      drag = null;
      if (lane) this.select(lane, this.markUnder(lane, event.offsetX));
    });
    canvas.addEventListener("pointercancel", () => { drag = null; });
    canvas.addEventListener("wheel", event => {
      if (!chart.data || !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      chart.zoom(Math.exp(-event.deltaY / 200), chart.timeAt(Math.max(event.offsetX, chart.left)));
    }, { passive: false });
  }

  // Returns the mark under the pointer or, within a band of colour, the one that began it.
  markUnder(lane, x) {
    const { chart } = this, time = chart.timeAt(Math.max(x, chart.left)), nearest = nearestMark(lane, time);
    if (Math.abs(lane.at[nearest] - time) <= 3 * chart.span / chart.plotWidth) return nearest;
    let start = markAt(lane, time);
    if (start < 0 || lane.version[start] === ABSENT) return nearest;
    while (start > 0 && chart.data.details[lane.detail[start]].kind === "minor") start--;
    return start;
  }
}

const controls = byID("viewport") && new Controls(byID("viewport"));
if (controls) {
  const { timeline, object, offence } = document.querySelector("#findings [data-timeline]")?.dataset ?? {};
  controls.open(timeline ?? (document.querySelector("option:not([data-status=pass])") ?? byID("scenario")).value, object, offence);
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
function recolour() {
  if (!controls) return;
  controls.chart.colours = null;
  controls.chart.redraw();
}
systemIsDark.addEventListener("change", recolour);
byID("theme").hidden = false;
byID("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : systemIsDark.matches;
  style.colorScheme = dark ? "light" : "dark";
  recolour();
});
