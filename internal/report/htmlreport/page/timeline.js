
// The timeline: a canvas with a lane for each slot. Times are in microseconds.

const AXIS_HEIGHT = 26;
const MARGIN = 12;
const NARROWEST_VIEW = 1000;
const FONT = "11px system-ui, sans-serif";
// Distances between ticks, from 0.1 ms to a day.
const TICKS = [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440].map((minutes) => minutes * 60))
  .map((seconds) => Math.round(seconds * 1e6));

function tickLabel(at) {
  const [hours, minutes, seconds] = [Math.floor(at / 3600e6), Math.floor(at / 60e6) % 60, (at % 60e6) / 1e6];
  return [hours && `${hours}h`, minutes && `${minutes}m`, seconds && `${seconds}s`].filter(Boolean).join(" ") || "0";
}

function laneLabel({ steps, node, slot }) {
  if (steps) return slot === 1 ? "steps" : "";
  return node ? `${visibleName(node)} · ${slot}` : `slot ${slot}`;
}

// retryPasses finds the stretch of time that each serial pass took.
function retryPasses(run) {
  const retries = run.lanes.flatMap((lane) => lane.attempts.filter((a) => a.retry));
  return [...Map.groupBy(retries, (a) => `${a.retry} ${a.item.suite}`).values()].map((attempts) => ({
    retry: attempts[0].retry,
    start: attempts.reduce((earliest, a) => Math.min(earliest, a.start), Infinity),
    end: attempts.reduce((latest, a) => Math.max(latest, a.end), 0),
  }));
}

function usage(run) {
  const lanes = run.lanes.filter((lane) => !lane.steps);
  if (!lanes.length) return "";
  const busy = lanes.reduce((sum, lane) => lane.attempts.reduce((sum, a) => sum + a.duration, sum), 0);
  return `${duration(busy)} of tests in ${duration(run.length)}, on average ${(busy / (run.length || 1)).toFixed(1)} at once`;
}

class Timeline {
  #page;
  #lanes;
  #length;
  #laneHeight;
  #passes;
  #canvas = document.querySelector("canvas");
  #context = this.#canvas.getContext("2d");
  #colors;
  #left = 0; // where the lanes' labels end
  #width = 1; // of the lanes
  #from = 0;
  #span;
  #chosen;
  #neighbours = new Set();

  constructor(page) {
    this.#page = page;
    this.#lanes = page.run.lanes;
    this.#length = this.#span = Math.max(page.run.length, NARROWEST_VIEW);
    if (!this.#lanes.length) return;
    this.#passes = retryPasses(page.run);
    this.#laneHeight = Math.min(24, 512 / this.#lanes.length);
    this.#canvas.style.height = `${Math.ceil(this.#bottom) + AXIS_HEIGHT}px`;
    byId("timeline").hidden = false;
    byId("usage").textContent = usage(page.run);
    byId("zoom-in").addEventListener("click", () => this.#zoom(0.5));
    byId("zoom-out").addEventListener("click", () => this.#zoom(2));
    byId("zoom-fit").addEventListener("click", () => this.#view(0, this.#length));
    this.#canvas.addEventListener("keydown", (event) => this.#onKey(event));
    this.#canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.#followPointer();
    new ResizeObserver(() => this.repaint()).observe(this.#canvas);
    this.repaint();
  }

  // repaint takes in a new size or theme.
  repaint() {
    if (!this.#lanes.length) return;
    const canvas = this.#canvas;
    const resolve = (name) => {
      canvas.style.color = `var(--${name})`;
      return [name, getComputedStyle(canvas).color];
    };
    const names = ["card", "line", "text", "muted", "accent", "flaky", "failed", "error", "bar-passed", "bar-flaky", "bar-step", "bar-beside"];
    this.#colors = Object.fromEntries(names.map(resolve));
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.font = FONT;
    this.#context.textBaseline = "middle";
    const widest = this.#labelled().reduce((w, i) => Math.max(w, this.#context.measureText(laneLabel(this.#lanes[i])).width), 0);
    this.#left = Math.min(widest + 2 * MARGIN, canvas.clientWidth / 3);
    this.#width = canvas.clientWidth - this.#left - MARGIN;
    this.#draw();
  }

  // choose marks an attempt and those beside it. With enlarge it zooms in on one too thin to see.
  choose(attempt, neighbours, enlarge) {
    this.#chosen = attempt?.lane ? attempt : undefined;
    this.#neighbours = new Set(neighbours.map(({ other }) => other));
    if (!this.#lanes.length) return;
    if (!this.#chosen) return this.#draw();
    const thin = enlarge && this.#x(attempt.end) - this.#x(attempt.start) < 12;
    if (!thin && attempt.end >= this.#from && attempt.start <= this.#from + this.#span) return this.#draw();
    const span = thin ? Math.max(attempt.duration * 8, NARROWEST_VIEW) : this.#span;
    this.#view((attempt.start + attempt.end - span) / 2, span);
  }

  get #bottom() {
    return this.#y(this.#lanes.length);
  }
  #y(laneIndex) {
    return AXIS_HEIGHT + laneIndex * this.#laneHeight;
  }
  #x(at) {
    return this.#left + ((at - this.#from) / this.#span) * this.#width;
  }
  #at(x) {
    return this.#from + ((x - this.#left) / this.#width) * this.#span;
  }

  // The indexes of the lanes that have room for a label.
  #labelled() {
    const every = Math.ceil(13 / this.#laneHeight);
    return [...this.#lanes.keys()].filter((i) => i % every === 0);
  }

  #view(from, span) {
    this.#span = span;
    this.#from = clamp(from, 0, this.#length - span);
    this.#draw();
  }

  #zoom(factor, around = this.#chosen ? (this.#chosen.start + this.#chosen.end) / 2 : this.#from + this.#span / 2) {
    const span = clamp(this.#span * factor, NARROWEST_VIEW, this.#length);
    this.#view(around - ((around - this.#from) * span) / this.#span, span);
  }

  #draw() {
    const context = this.#context;
    context.clearRect(0, 0, this.#canvas.clientWidth, this.#canvas.clientHeight);
    context.fillStyle = this.#colors.muted;
    for (const i of this.#labelled()) {
      context.fillText(laneLabel(this.#lanes[i]), MARGIN, this.#y(i + 0.5), this.#left - 1.5 * MARGIN);
    }
    context.save();
    context.beginPath();
    context.rect(this.#left, 0, this.#width + MARGIN, this.#canvas.clientHeight);
    context.clip();
    this.#drawAxis();
    for (const pass of this.#passes) this.#drawBand(pass, this.#colors.flaky, `retry ${pass.retry}`);
    if (this.#chosen) this.#drawBand(this.#chosen, this.#colors.accent, "");
    this.#lanes.forEach((lane, i) => this.#drawLane(lane, i));
    if (this.#chosen) this.#drawBar(this.#chosen, this.#chosen.lane - 1, true);
    this.#drawDeadline();
    context.restore();
  }

  #drawAxis() {
    const context = this.#context;
    const wanted = (this.#span / this.#width) * 70;
    const step = TICKS.find((tick) => tick >= wanted) ?? Math.ceil(wanted / TICKS.at(-1)) * TICKS.at(-1);
    for (let at = Math.ceil(this.#from / step) * step; at <= this.#from + this.#span; at += step) {
      const x = Math.ceil(this.#x(at));
      context.fillStyle = this.#colors.line;
      context.fillRect(x, 8, 1, this.#bottom - 8);
      context.fillStyle = this.#colors.muted;
      const label = tickLabel(at);
      if (x + 5 + context.measureText(label).width < this.#canvas.clientWidth) context.fillText(label, x + 5, 14);
    }
  }

  #drawBand({ start, end }, color, label) {
    const context = this.#context;
    const [left, right] = [Math.max(this.#x(start), this.#left), Math.min(this.#x(end), this.#left + this.#width)];
    if (right < left) return;
    context.fillStyle = color;
    context.globalAlpha = 0.13;
    context.fillRect(left, AXIS_HEIGHT - 2, Math.max(right - left, 2), this.#bottom - AXIS_HEIGHT + 4);
    context.globalAlpha = 1;
    context.fillText(label, Math.min(left, this.#left + this.#width - context.measureText(label).width), this.#bottom + 13);
  }

  #drawDeadline() {
    const { deadline } = this.#page.run;
    if (deadline === undefined) return;
    const context = this.#context;
    const [x, width] = [this.#x(deadline), context.measureText("deadline").width + 10];
    context.fillStyle = this.#colors.failed;
    context.fillRect(x - 1, 5, 2, this.#bottom);
    context.fillRect(x - width, 5, width, 17);
    context.fillStyle = this.#colors.card;
    context.fillText("deadline", x - width + 5, 14);
  }

  // Of many passes within one pixel the first stands for all. Failures go on top, so none is hidden.
  #drawLane(lane, laneIndex) {
    const failures = [];
    let covered = -Infinity;
    for (const attempt of within(lane, this.#from - 1, this.#from + this.#span + 1)) {
      if (!isOK(attempt.status)) {
        failures.push(attempt);
      } else if (this.#x(attempt.end) >= covered) {
        this.#drawBar(attempt, laneIndex, false);
        covered = Math.floor(this.#x(attempt.end)) + 1;
      }
    }
    for (const attempt of failures) this.#drawBar(attempt, laneIndex, false);
  }

  #fill({ status, item }, beside) {
    if (!isOK(status)) return this.#colors[item.flaky || status === "allowed" ? "bar-flaky" : status === "failed" ? "failed" : "error"];
    return this.#colors[beside ? "bar-beside" : item.isStep || status === "skipped" ? "bar-step" : "bar-passed"];
  }

  #drawBar(attempt, laneIndex, outlined) {
    const context = this.#context;
    const ok = isOK(attempt.status);
    const gap = this.#laneHeight >= 8 ? 3 : 0;
    const [y, height] = [this.#y(laneIndex) + gap / 2, Math.max(this.#laneHeight - gap, ok ? 0 : 3)];
    const x = Math.max(Math.floor(this.#x(attempt.start)), this.#left - 2);
    const full = Math.floor(Math.min(this.#x(attempt.end), this.#canvas.clientWidth)) - x;
    const width = Math.max(full > 3 ? full - 1 : full, ok ? 1 : 3);
    const beside = this.#neighbours.has(attempt);
    const faded = this.#chosen && !beside && attempt !== this.#chosen;
    context.globalAlpha = faded ? 0.4 : 1;
    context.fillStyle = this.#fill(attempt, beside);
    context.fillRect(x, y, width, height);
    context.globalAlpha = 1;
    if (width > 54 && height >= 12) {
      context.fillStyle = this.#colors[faded ? "muted" : ok || attempt.item.flaky ? "text" : "card"];
      const sign = ok ? "" : `${RESULTS.get(attempt.status).mark} `;
      context.fillText(sign + this.#fit(attempt.item.name, width - (ok ? 10 : 22)), x + 5, y + height / 2 + 0.5, width - 8);
    }
    if (outlined) {
      context.strokeStyle = this.#colors.accent;
      context.lineWidth = 2;
      context.strokeRect(x, y, width, height);
    }
  }

  // #fit shortens a label in the middle, as shortName does.
  #fit(label, room) {
    const width = this.#context.measureText(label).width;
    if (width <= room) return label;
    const half = Math.max(Math.floor((label.length * room) / width / 2) - 1, 2);
    return `${label.slice(0, half)}…${label.slice(-half)}`;
  }

  // #nearest is a lane's attempt closest to a moment, with its distance.
  #nearest(lane, at) {
    const next = firstWhere(lane.attempts, (a) => a.end >= at);
    return lane.attempts
      .slice(Math.max(next - 1, 0), next + 1)
      .map((attempt) => ({ attempt, distance: Math.max(attempt.start - at, at - attempt.end, 0) }))
      .sort((a, b) => a.distance - b.distance)[0];
  }

  #under({ offsetX, offsetY }) {
    const lane = this.#lanes[Math.floor((offsetY - AXIS_HEIGHT) / this.#laneHeight)];
    if (!lane || offsetX < this.#left) return undefined;
    const [at, reach] = [this.#at(offsetX), (3 * this.#span) / this.#width];
    const { attempt, distance } = this.#nearest(lane, at);
    // A thin failure is drawn wider than it was, and is picked as drawn.
    const thinFailure = within(lane, at - reach, at).findLast((a) => !isOK(a.status) && a.start >= at - reach);
    return thinFailure ?? (distance <= reach ? attempt : undefined);
  }

  #followPointer() {
    const canvas = this.#canvas;
    let press;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      press = { x: event.clientX, from: this.#from, dragged: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (press && Math.abs(event.clientX - press.x) > 4) press.dragged = true;
      if (press?.dragged) this.#view(press.from - ((event.clientX - press.x) / this.#width) * this.#span, this.#span);
      this.#showTip(press ? undefined : this.#under(event), event);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (press && !press.dragged) this.#page.choose(this.#under(event));
      press = undefined;
    });
    canvas.addEventListener("pointercancel", () => (press = undefined));
    canvas.addEventListener("pointerleave", (event) => this.#showTip(undefined, event));
  }

  #showTip(attempt, { offsetX, offsetY }) {
    const tip = byId("tip");
    tip.hidden = !attempt;
    this.#canvas.style.cursor = attempt ? "pointer" : "";
    if (!attempt) return;
    tip.replaceChildren(
      el("div", "name", attempt.item.name),
      facts(badge(attempt.status), duration(attempt.duration), `at ${duration(attempt.start)}`, attempt.retry && `retry ${attempt.retry}`),
    );
    tip.style.left = `${clamp(offsetX + 12, 0, this.#canvas.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${offsetY + 18}px`;
  }

  // A plain wheel still scrolls the page.
  #onWheel(event) {
    if (event.ctrlKey || event.metaKey) {
      this.#zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), this.#at(event.offsetX));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.#view(this.#from + (event.deltaX / this.#width) * this.#span, this.#span);
    } else {
      return;
    }
    event.preventDefault();
  }

  #onKey(event) {
    const action = {
      ArrowLeft: () => this.#move(-1, 0),
      ArrowRight: () => this.#move(1, 0),
      ArrowUp: () => this.#move(0, -1),
      ArrowDown: () => this.#move(0, 1),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      0: () => this.#view(0, this.#length),
      Enter: () => byId("detail").focus(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #move(along, across) {
    const chosen = this.#chosen;
    const lane = this.#lanes[chosen ? chosen.lane - 1 + across : 0];
    if (!lane) return;
    const next =
      chosen && along
        ? lane.attempts[lane.attempts.indexOf(chosen) + along]
        : this.#nearest(lane, chosen ? (chosen.start + chosen.end) / 2 : this.#from).attempt;
    if (!next) return;
    this.#page.choose(next);
    byId("announce").textContent = `${next.item.name}, ${RESULTS.get(next.status).word}, ${duration(next.duration)}`;
  }
}
