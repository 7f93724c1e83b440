
// Wires the parts together. They share one choice: an attempt.

function followTheme(onChange) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  system.addEventListener("change", onChange);
  byId("theme").hidden = false;
  byId("theme").addEventListener("click", () => {
    const dark = style.colorScheme ? style.colorScheme === "dark" : system.matches;
    style.colorScheme = dark ? "light" : "dark";
    onChange();
  });
}

async function main() {
  const run = link(await unpack("packed-run"));
  let outputs;
  const page = {
    run,
    byStatus: Map.groupBy(run.tests, (test) => test.status),
    outputs: () => (outputs ??= unpack("packed-outputs")),
    choose(attempt, { reveal = false } = {}) {
      const neighbours = attempt ? beside(run, attempt) : [];
      timeline.choose(attempt, neighbours, reveal);
      table.choose(attempt?.item);
      showDetail(page, attempt, neighbours);
      if (!reveal) return;
      byId("detail").focus({ preventScroll: true });
      byId(attempt.lane ? "timeline" : "tests").scrollIntoView();
    },
  };

  byId("plain").remove();
  document.querySelector("main").hidden = false;
  const table = new Table(page);
  const timeline = new Timeline(page);
  showHeader(page, table);
  showTrouble(page, table);
  showAppendices(page);
  showDetail(page);
  followTheme(() => timeline.repaint());
  document.addEventListener("keydown", (event) => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") page.choose(undefined);
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  });
}

await main();
