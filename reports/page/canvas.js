// The timeline's geometry and drawing. Its data is described in internal/timeline.

const AXIS = 24, ROW = 22, PAD = 12, ABSENT = 0, PALETTE = 6;

// Returns the index of the last mark at or before a time, or -1.
function markAt(lane, time) {
  let low = 0, high = lane.at.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.at[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function nearestMark(lane, time) {
  const before = markAt(lane, time), after = before + 1;
  if (after === lane.at.length) return before;
  return before < 0 || lane.at[after] - time < time - lane.at[before] ? after : before;
}

function laneName(lane) {
  return [lane.kind, lane.name].filter(Boolean).join("/");
}

function formatTime(micros, digits = 3) {
  return (micros / 1e6).toFixed(digits) + "s";
}

// Completes a lane as it was unpacked. Its commonest versions get the most distinct colours.
function prepareLane(lane, details) {
  for (const column of ["at", "version", "detail"]) lane[column] ??= [];
  const uses = new Map([[lane.initial, 0]]);
  lane.changes = 0;
  lane.alarms = { at: [] };
  lane.others = { at: [] };
  lane.at.forEach((at, i) => {
    const kind = details[lane.detail[i]].kind;
    if (kind === "change") lane.changes++;
    else (kind === "alarm" ? lane.alarms : lane.others).at.push(at);
    uses.set(lane.version[i], (uses.get(lane.version[i]) ?? 0) + (kind === "change"));
  });
  uses.delete(ABSENT);
  const versions = [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a) || a - b);
  lane.colour = new Map(versions.map((version, rank) => [version, rank % PALETTE]));
}

// Chart draws the rows in view, and each of them once per pixel at most, so its cost does not
// grow with the number of events.
class Chart {
  constructor(viewport) {
    this.viewport = viewport;
    this.canvas = viewport.querySelector("canvas");
    this.pen = this.canvas.getContext("2d");
  }

  load(data) {
    this.data = data;
    data.lanes ??= [];
    data.length = Math.max(data.length, 1000);
    for (const lane of [...data.tracks, ...data.lanes]) prepareLane(lane, data.details);
    this.selected = null;
    this.show(0, data.length);
    this.filter("");
  }

  filter(text) {
    const matches = lane => laneName(lane).toLowerCase().includes(text.toLowerCase());
    this.rows = [...this.data.tracks, ...this.data.lanes.filter(matches)];
    this.canvas.parentElement.style.height = AXIS + this.rows.length * ROW + 4 + "px";
    this.viewport.scrollTop = 0;
    this.redraw();
  }

  show(from, span) {
    this.span = Math.min(Math.max(span, 100), this.data.length);
    this.from = Math.min(Math.max(from, 0), this.data.length - this.span);
    this.redraw();
  }

  zoom(factor, around) {
    const span = Math.min(Math.max(this.span / factor, 100), this.data.length);
    this.show(around - (around - this.from) * span / this.span, span);
  }

  get left() { return Math.min(440, Math.round(this.viewport.clientWidth * 0.4)); }
  get plotWidth() { return this.viewport.clientWidth - this.left - PAD; }
  get pinned() { return AXIS + this.data.tracks.length * ROW; }

  timeAt(x) { return this.from + (x - this.left) * this.span / this.plotWidth; }

  topOf(index) {
    return AXIS + index * ROW - (index < this.data.tracks.length ? 0 : this.viewport.scrollTop);
  }

  laneAt(y) {
    return this.rows[Math.floor((y - AXIS + (y < this.pinned ? 0 : this.viewport.scrollTop)) / ROW)];
  }

  // Selects a mark, or with a negative index only its lane, and brings it into view.
  select(lane, index) {
    this.selected = { lane, index };
    const row = this.rows.indexOf(lane), top = this.topOf(row), time = lane.at[index];
    if (row >= this.data.tracks.length) {
      this.viewport.scrollTop += Math.min(top - this.pinned, 0) + Math.max(top + ROW - this.viewport.clientHeight, 0);
    }
    if (time < this.from || time > this.from + this.span) this.show(time - this.span / 2, this.span);
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.data) this.draw();
    });
  }

  // A canvas knows no CSS variables, so an element resolves them for the present theme.
  readColours() {
    const resolve = name => {
      this.canvas.style.color = `var(--${name})`;
      return getComputedStyle(this.canvas).color;
    };
    const palette = name => Array.from({ length: PALETTE }, (_, i) => resolve(`${name}-${i}`));
    const names = ["card", "ink", "muted", "rule", "wash", "fail", "step"];
    return { ...Object.fromEntries(names.map(name => [name, resolve(name)])), loud: palette("loud"), calm: palette("calm") };
  }

  draw() {
    const { pen, canvas, viewport, left, plotWidth } = this;
    const width = viewport.clientWidth, height = viewport.clientHeight, tracks = this.data.tracks.length;
    canvas.style.height = height + "px";
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.font = "12px system-ui, sans-serif";
    this.colours ??= this.readColours();
    this.plot = { left, right: left + plotWidth, width, perPixel: this.span / plotWidth };

    const first = tracks + Math.floor(viewport.scrollTop / ROW);
    for (let row = first; row < this.rows.length && this.topOf(row) < height; row++) this.drawRow(row);
    this.fill(this.colours.card, 0, 0, width, this.pinned);
    this.drawAxis();
    for (let row = 0; row < tracks; row++) this.drawRow(row);
    this.fill(this.colours.rule, 0, this.pinned - 1, width, 1);
    this.drawCursor(height);
  }

  xOf(time) { return this.plot.left + (time - this.from) / this.plot.perPixel; }
  timeOf(x) { return this.from + (x - this.plot.left) * this.plot.perPixel; }

  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  // Writes as much of a text as fits, and returns the width that it took.
  write(colour, text, x, y, room) {
    if (room < 16) return 0;
    let kept = Math.min(text.length, Math.ceil(room / 4));
    const shown = () => kept < text.length ? text.slice(0, kept) + "…" : text;
    while (kept > 0 && this.pen.measureText(shown()).width > room) kept--;
    this.pen.fillStyle = colour;
    this.pen.fillText(shown(), x, y);
    return this.pen.measureText(shown()).width;
  }

  drawAxis() {
    const least = 90 * this.plot.perPixel, power = 10 ** Math.floor(Math.log10(least));
    const gap = power * [1, 2, 5, 10].find(factor => factor * power >= least);
    const digits = Math.max(0, 6 - Math.floor(Math.log10(gap) + 1e-9));
    for (let time = Math.ceil(this.from / gap) * gap; time <= this.from + this.span; time += gap) {
      const x = Math.round(this.xOf(time));
      this.fill(this.colours.rule, x, 6, 1, AXIS - 6);
      if (this.plot.width - x > 50) this.write(this.colours.muted, formatTime(time, digits), x + 4, AXIS / 2 + 1, 80);
    }
  }

  drawRow(row) {
    const lane = this.rows[row], top = this.topOf(row), { colours } = this;
    if (lane === this.selected?.lane) this.fill(colours.wash, 0, top, this.plot.width, ROW);
    this.drawLabel(lane, top + ROW / 2);
    if (row === 0) return this.drawSteps(lane, top);
    const track = row < this.data.tracks.length;
    if (!track) this.drawVersions(lane, top);
    this.drawTicks(lane.others, colours.muted, 1, top + (track ? 6 : 13), track ? 10 : 6);
    this.drawTicks(lane.alarms, colours.fail, 2, top + 2, ROW - 4);
  }

  drawLabel(lane, y) {
    const { pen, colours } = this;
    const tally = [lane.finding, lane.changes || ""].filter(Boolean).join("  ");
    const tallyWidth = Math.min(pen.measureText(tally).width + 1, this.plot.left / 2);
    const end = this.plot.left - PAD - tallyWidth;
    this.write(lane.finding ? colours.fail : colours.muted, tally, end, y, Math.max(tallyWidth, 16));
    const kind = lane.kind === "CustomResourceDefinition" ? "CRD" : lane.kind;
    const x = PAD + (kind ? this.write(colours.muted, kind, PAD, y, (end - PAD) / 2) + 6 : 0);
    this.write(lane.finding ? colours.fail : colours.ink, lane.name, x, y, end - x - 8);
  }

  drawSteps(lane, top) {
    const { colours, plot } = this;
    for (let i = Math.max(markAt(lane, this.from), 0); lane.at[i] <= this.from + this.span; i++) {
      if (lane.version[i] === ABSENT) continue;
      const detail = this.data.details[lane.detail[i]];
      const from = Math.max(this.xOf(lane.at[i]), plot.left), to = Math.min(this.xOf(lane.at[i + 1] ?? this.data.length), plot.right);
      this.fill(detail.kind === "probe" ? colours.rule : colours.step, from, top + 2, Math.max(to - from - 1, 1), ROW - 4);
      this.write(colours.ink, detail.title, from + 5, top + ROW / 2, to - from - 9);
    }
    this.drawTicks(lane.alarms, colours.fail, 2, top + 2, ROW - 4);
  }

  // Where changes are denser than the screen, each column takes a version other than its
  // neighbour's, so that a fast fight still shows as stripes.
  drawVersions(lane, top) {
    const column = 2, { plot } = this, palette = lane.finding ? this.colours.loud : this.colours.calm;
    const versionAt = i => i < 0 ? lane.initial : lane.version[i];
    let index = markAt(lane, this.from - 1), version = versionAt(index), start = plot.left;
    const paint = end => {
      if (version !== ABSENT) this.fill(palette[lane.colour.get(version)], start, top + 3, end - start, ROW - 6);
    };
    for (let x = plot.left; x < plot.right; x += column) {
      const last = markAt(lane, this.timeOf(x + column));
      let next = versionAt(last);
      for (let i = last; next === version && i > Math.max(index, last - 8); i--) next = versionAt(i);
      if (next !== version) {
        paint(x);
        [version, start] = [next, x];
      }
      index = last;
    }
    paint(plot.right);
  }

  drawTicks(marks, colour, width, top, height) {
    let i = markAt(marks, this.from - 1) + 1;
    while (marks.at[i] <= this.from + this.span) {
      const x = Math.floor(this.xOf(marks.at[i]));
      this.fill(colour, x, top, width, height);
      i = Math.max(i, markAt(marks, this.timeOf(x + width + 1))) + 1;
    }
  }

  drawCursor(height) {
    const { lane, index } = this.selected ?? {}, time = lane?.at[index];
    if (!(time >= this.from && time <= this.from + this.span)) return;
    const x = Math.round(this.xOf(time)), row = this.rows.indexOf(lane), top = this.topOf(row);
    this.pen.globalAlpha = 0.35;
    this.fill(this.colours.ink, x, AXIS, 1, height);
    this.pen.globalAlpha = 1;
    if (row >= this.data.tracks.length ? top >= this.pinned : row >= 0) this.fill(this.colours.ink, x - 1, top, 3, ROW);
  }
}
