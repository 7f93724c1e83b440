// What every part of the page uses. The scripts are joined into one module, main.js last.

// Results in the order that deserves attention.
const RESULTS = new Map([
  ["failed", { mark: "✕", word: "failed" }],
  ["error", { mark: "!", word: "could not run" }],
  ["cut-off", { mark: "■", word: "cut off" }],
  ["not-started", { mark: "○", word: "not started" }],
  ["flaky", { mark: "↻", word: "flaky" }],
  ["allowed", { mark: "~", word: "failed as allowed" }],
  ["passed", { mark: "✓", word: "passed" }],
  ["skipped", { mark: "–", word: "skipped" }],
]);

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const isOK = (status) => status === "passed" || status === "skipped";

// el makes an element. Strings among its children become text, never markup.
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, onClick, ...children) {
  const element = el("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

function mark(status) {
  const element = el("span", `mark ${status}`, RESULTS.get(status).mark);
  element.ariaHidden = "true";
  return element;
}

function badge(status) {
  return el("span", `status ${status}`, mark(status), el("span", "word", RESULTS.get(status).word));
}

// shortName gives way in the middle, since generated names differ at their ends.
function shortName({ name }) {
  const characters = [...name];
  const element = el("span", "name short", el("span", "clip", characters.slice(0, -12).join("")), characters.slice(-12).join(""));
  element.title = name;
  return element;
}

// facts lays short remarks out in a line, leaving out those that do not apply.
function facts(...remarks) {
  return el("p", "facts", ...remarks.filter(Boolean).map((remark) => (remark instanceof Node ? remark : el("span", "", remark))));
}

// pagedList renders items a page at a time, so that thousands cost no more than a few.
function pagedList(items, pageSize, render) {
  const list = el("div", "card list");
  const addPage = (from, size) => {
    const rendered = items.slice(from, from + size).map((item, i) => render(item, from + i));
    list.append(...rendered);
    const rest = items.length - from - size;
    if (rest > 0) {
      const showMore = () => {
        more.remove();
        addPage(from + size, 100).querySelector("summary, button")?.focus();
      };
      const more = el("p", "", button("link", showMore, `Show more (${count(rest)} left)`));
      list.append(more);
    }
    return rendered[0];
  };
  addPage(0, pageSize);
  return list;
}

const integers = new Intl.NumberFormat("en");
const count = (n) => integers.format(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

function duration(micros) {
  if (micros < 9950) return `${+(micros / 1e3).toFixed(1)} ms`;
  if (micros < 999500) return `${Math.round(micros / 1e3)} ms`;
  if (micros < 59.95e6) return `${(micros / 1e6).toFixed(micros < 9.995e6 ? 2 : 1)} s`;
  const seconds = Math.round(micros / 1e6);
  const pad = (n) => String(n).padStart(2, "0");
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${pad(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${pad(Math.floor(seconds / 60) % 60)}m`;
}

// timeOf is how long an attempt took, or why it took no time.
const timeOf = (attempt) => (attempt.cached ? "cached" : attempt.status !== "not-started" && duration(attempt.duration));

// Characters that would hide or reorder text are spelled out.
const spelled = (c) => `\\u{${c.codePointAt(0).toString(16)}}`;
const visibleName = (name) => name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, spelled);

function visibleOutput(text) {
  return text
    .replace(/\x1b\[[0-9;]*[mK]/g, "") // a terminal's colours
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu, spelled)
    .trimEnd();
}

async function unpack(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

// firstWhere is the first index at which holds() is true, given that it stays true from there on.
function firstWhere(items, holds) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

// link completes the data: each attempt knows its item, and each lane its attempts in order.
function link(run) {
  for (const lane of run.lanes) lane.attempts = [];
  const several = run.tests.some((test) => test.suite !== run.tests[0].suite);
  const linkItem = (item, index, isStep) => {
    for (const attempt of item.attempts) {
      attempt.item = item;
      if (!RESULTS.has(attempt.status)) attempt.status = "error";
      if (!attempt.lane) continue;
      attempt.start ??= 0;
      attempt.end = attempt.start + attempt.duration;
      run.lanes[attempt.lane - 1].attempts.push(attempt);
    }
    item.index = index;
    item.isStep = isStep;
    item.outcome = item.attempts[item.deciding ?? 0];
    item.status = item.flaky ? "flaky" : item.outcome.status;
    item.where = visibleName([isStep && "step", several && item.suite, item.class].filter(Boolean).join(" · "));
    item.name = visibleName(item.name);
  };
  run.steps.forEach((step, i) => linkItem(step, i, true));
  run.tests.forEach((test, i) => linkItem(test, i, false));
  for (const lane of run.lanes) lane.attempts.sort((a, b) => a.start - b.start || a.end - b.end);
  return run;
}

// within lists a lane's attempts that ran between two moments.
function within(lane, from, to) {
  return lane.attempts.slice(
    firstWhere(lane.attempts, (a) => a.end > from),
    firstWhere(lane.attempts, (a) => a.start >= to),
  );
}

// beside lists the attempts that shared a machine with this one, longest overlap first.
function beside(run, attempt) {
  if (!attempt.lane || attempt.item.isStep) return [];
  const own = run.lanes[attempt.lane - 1];
  return run.lanes
    .filter((lane) => lane !== own && !lane.steps && lane.node === own.node)
    .flatMap((lane) => within(lane, attempt.start, attempt.end))
    .map((other) => ({ other, overlap: Math.min(other.end, attempt.end) - Math.max(other.start, attempt.start) }))
    .sort((a, b) => b.overlap - a.overlap);
}

// telling is the attempt to look at first: of a flaky test, the one that failed.
const telling = (item) => item.attempts.find((a) => a.lane && !a.moot && !isOK(a.status)) ?? item.outcome;
