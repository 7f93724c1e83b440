
// The verdict and the lists around the timeline and the table.

function fillSection(id, items, pageSize, render) {
  if (!items.length) return;
  byId(id).append(pagedList(items, pageSize, render));
  byId(id).hidden = false;
}

function showHeader(page, table) {
  const { run } = page;
  const started = run.start && new Date(run.start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const shards = new Set(run.shards?.map((shard) => `${shard.index}/${shard.count}`));
  const cached = run.tests.filter((test) => test.outcome.cached).length;
  byId("facts").replaceWith(
    facts(
      plural(run.tests.length, "test") + (run.duration ? ` in ${duration(run.duration)}` : ""),
      cached && `${count(cached)} cached`,
      run.budget && `deadline ${duration(run.budget)}`,
      run.parallel && `-j ${run.parallel}`,
      shards.size && `shard ${[...shards].join(", ")}`,
      `exit code ${run.verdict.exit}`,
      started,
      run.host && visibleName(run.host),
      run.testDir && visibleName(run.testDir),
    ),
  );
  for (const [status, { word }] of RESULTS) {
    const n = page.byStatus.get(status)?.length;
    if (!n) continue;
    const share = el("span", status);
    share.style.flexGrow = n;
    byId("shares").append(share);
    byId("counts").append(button("", () => table.showOnly(status), mark(status), el("b", "", count(n)), ` ${word}`));
    byId("filter").append(new Option(`${word} (${count(n)})`, status));
  }
}

function showTrouble(page, table) {
  const { run } = page;
  const having = (...statuses) => statuses.flatMap((status) => page.byStatus.get(status) ?? []);
  fillSection("problems", run.problems ?? [], 10, (text) => el("p", "problem", visibleOutput(text)));

  const failedSteps = run.steps.filter((step) => !isOK(step.status) && step.status !== "not-started");
  fillSection("failures", [...failedSteps, ...having("failed", "error", "cut-off")], 10, (item, i) => itemView(page, item, i < 3));
  // A stopped run may leave thousands unstarted, all for one reason.
  const unstarted = having("not-started");
  if (unstarted.length) {
    const line = button("link", () => table.showOnly("not-started"), mark("not-started"), `${plural(unstarted.length, "test")} did not start`);
    byId("failures").append(el("p", "unstarted", line));
    byId("failures").hidden = false;
  }
  fillSection("flaky", having("flaky"), 10, (item, i) => itemView(page, item, i < 3));
}

function showAppendices(page) {
  const { run } = page;
  const metrics = run.tests.flatMap((test) => test.outcome.metrics?.map((metric) => ({ test, metric })) ?? []);
  fillSection("metrics", metrics, 20, ({ test, metric }) =>
    el("div", "line", testLink(page, test.outcome), el("span", "metric clip", visibleName(metric.name)), el("b", "number", metricValue(metric.value))),
  );
  fillSection("steps", run.steps, 20, (step) => itemView(page, step, false));
  fillSection("leftovers", run.leftovers ?? [], 10, ({ name, pid, node }) =>
    el("div", "line", el("span", "name clip", visibleName(name)), facts(node && visibleName(node), `process ${pid}`)),
  );
}
