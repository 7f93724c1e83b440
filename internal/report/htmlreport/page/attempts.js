
// A test's attempts, as the lists of failures and the detail pane show them.

const metricValue = (value) => value.toLocaleString("en", { maximumSignificantDigits: 10 });

function outputView(page, attempt) {
  const pre = el("pre", "", "…");
  pre.tabIndex = 0;
  page.outputs().then((texts) => {
    pre.textContent = visibleOutput(texts[attempt.output - 1]);
    // A test says at the end why it failed.
    if (!isOK(attempt.status)) pre.scrollTop = pre.scrollHeight;
  });
  return pre;
}

// The lines of the project's own frames begin so.
const OWN_FRAME = "  > ";

function stacksView(page, attempt) {
  const pre = el("pre", "stacks", "…");
  pre.tabIndex = 0;
  page.outputs().then((texts) => {
    const lines = visibleOutput(texts[attempt.stacks - 1]).split(/(?<=\n)/);
    pre.replaceChildren(...lines.map((line) => (line.startsWith(OWN_FRAME) ? el("b", "", line) : line)));
  });
  return pre;
}

function cpuRemark({ cpu, starved }) {
  if (!cpu || (cpu.used < 0.1 && !starved)) return "";
  return `used ${cpu.used.toFixed(1)} cores${starved ? `, waited for ${cpu.waited.toFixed(1)} more` : ""}`;
}

function attemptView(page, attempt) {
  const { item } = attempt;
  const neighbours = beside(page.run, attempt).length;
  const reveal = () => page.choose(attempt, { reveal: true });
  return el(
    "div",
    "attempt",
    facts(
      item.attempts.length > 1 && el("b", "", attempt.retry ? `Retry ${attempt.retry}` : `Attempt ${item.attempts.indexOf(attempt) + 1}`),
      item.attempts.length > 1 && badge(attempt.status),
      attempt.message && el("span", "message", visibleOutput(attempt.message)),
      timeOf(attempt),
      attempt.moot && `does not count: ${visibleName(attempt.moot)}`,
      attempt.node && `on ${visibleName(attempt.node)}`,
      attempt.batched && "in a batch",
      cpuRemark(attempt),
      attempt.lane && !item.isStep && button("link", reveal, neighbours ? `ran beside ${plural(neighbours, "test")}` : "ran alone"),
    ),
    attempt.metrics && facts(...attempt.metrics.map((m) => el("span", "", `${visibleName(m.name)} `, el("b", "", metricValue(m.value))))),
    attempt.output && outputView(page, attempt),
    attempt.stacks && stacksView(page, attempt),
    item.log && facts(`Log: ${visibleName(item.log)}`),
  );
}

const attemptsView = (page, item) => el("div", "attempts", ...item.attempts.map((a) => attemptView(page, a)));

// itemView is a line that opens to the attempts, which are built only then.
function itemView(page, item, open) {
  const cause = item.attempts.findLast((a) => !isOK(a.status)) ?? item.outcome;
  const details = el(
    "details",
    item.status,
    el(
      "summary",
      "",
      badge(item.status),
      el("span", "name", item.name),
      el("span", "muted clip", item.where && `${item.where}  `, el("span", "cause", visibleName(cause.message?.split("\n", 1)[0] ?? ""))),
      el("span", "muted number", duration(item.outcome.duration)),
    ),
  );
  const fill = () => details.children.length === 1 && details.append(attemptsView(page, item));
  details.addEventListener("toggle", fill);
  details.open = open;
  if (open) fill();
  return details;
}

function testLink(page, attempt) {
  return button("link test", () => page.choose(attempt, { reveal: true }), mark(attempt.status), shortName(attempt.item));
}

function showDetail(page, attempt, neighbours) {
  const pane = byId("detail");
  if (!attempt) {
    pane.replaceChildren(el("p", "muted", "Choose a test to see its attempts, its output and what ran beside it."));
    return;
  }
  const { item } = attempt;
  const hadFocus = pane.contains(document.activeElement);
  const overlapLine = ({ other, overlap }) => el("div", "line", testLink(page, other), el("span", "muted number", duration(overlap)));
  const which = item.attempts.length > 1 ? `attempt ${item.attempts.indexOf(attempt) + 1}` : "it";
  pane.replaceChildren(
    el("h3", "name", item.name),
    facts(
      badge(item.status),
      item.where,
      item.fixture && "fixture",
      item.parent && `a case of ${visibleName(item.parent)}`,
      item.labels && `labels: ${item.labels.map(visibleName).join(", ")}`,
    ),
  );
  if (neighbours.length) pane.append(el("h3", "", `What ran beside ${which}, and for how long`), pagedList(neighbours, 5, overlapLine));
  pane.append(attemptsView(page, item));
  pane.scrollTop = 0;
  if (hadFocus) pane.focus({ preventScroll: true });
}
