
// The table of tests. Only the rows in view exist.

const ROW_HEIGHT = 30; // --row in page.css
const RANKS = new Map([...RESULTS.keys()].map((status, rank) => [status, rank]));
const collator = new Intl.Collator("en", { numeric: true });
const byTime = (a, b) => a.outcome.duration - b.outcome.duration;

// first is the direction of a column's first click.
const COLUMNS = [
  { title: "Result", first: 1, compare: (a, b) => RANKS.get(a.status) - RANKS.get(b.status) || byTime(b, a) },
  { title: "Test", first: 1, compare: (a, b) => collator.compare(a.name, b.name) },
  { title: "Attempts", first: -1, compare: (a, b) => a.attempts.length - b.attempts.length, className: "number" },
  { title: "Time", first: -1, compare: byTime, className: "number" },
];

function searchText(test) {
  test.searchText ??= [test.name, test.suite, test.class, test.labels, test.outcome.cached ? "cached" : "", ...test.attempts.map((a) => a.message)].join("\n").toLowerCase();
  return test.searchText;
}

class Table {
  #page;
  #sorted;
  #shown = [];
  #chosen;
  #column;
  #direction;
  #grid = byId("table");

  constructor(page) {
    this.#page = page;
    byId("tests").hidden = !page.run.tests.length;
    for (const column of COLUMNS) {
      const header = el("div", column.className, button("link", () => this.#sortBy(column), column.title));
      header.role = "columnheader";
      byId("columns").append(header);
    }
    byId("search").addEventListener("input", () => this.#filter());
    byId("search").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      this.#grid.focus();
      this.#chooseRow(0);
    });
    byId("filter").addEventListener("change", () => this.#filter());
    this.#grid.addEventListener("scroll", () => this.#render());
    this.#grid.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#render()).observe(this.#grid);
    this.#sortBy(COLUMNS[0]);
  }

  showOnly(status) {
    byId("search").value = "";
    byId("filter").value = status;
    this.#filter();
    byId("tests").scrollIntoView();
    this.#grid.focus({ preventScroll: true });
  }

  choose(test) {
    this.#chosen = test;
    const row = this.#shown.indexOf(test);
    if (row >= 0) {
      const top = row * ROW_HEIGHT;
      this.#grid.scrollTop = clamp(this.#grid.scrollTop, top + 2 * ROW_HEIGHT - this.#grid.clientHeight, top);
    }
    this.#render();
  }

  #sortBy(column) {
    this.#direction = column === this.#column ? -this.#direction : column.first;
    this.#column = column;
    this.#sorted = this.#page.run.tests.toSorted((a, b) => this.#direction * column.compare(a, b));
    COLUMNS.forEach((each, i) => {
      byId("columns").children[i].ariaSort = each !== column ? null : this.#direction > 0 ? "ascending" : "descending";
    });
    this.#filter();
  }

  #filter() {
    const status = byId("filter").value;
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    this.#shown = this.#sorted.filter((test) => (!status || test.status === status) && words.every((word) => searchText(test).includes(word)));
    const [shown, all] = [this.#shown.length, this.#sorted.length];
    byId("shown").textContent = shown === all ? count(all) : `${count(shown)} of ${count(all)}`;
    byId("rows").style.height = `${Math.max(shown, 1) * ROW_HEIGHT}px`;
    this.#grid.ariaRowCount = shown + 1;
    this.#grid.scrollTop = 0;
    this.#render();
  }

  #render() {
    const spare = 10;
    const first = Math.max(0, Math.floor(this.#grid.scrollTop / ROW_HEIGHT) - spare);
    const end = first + Math.ceil(this.#grid.clientHeight / ROW_HEIGHT) + 2 * spare;
    this.#grid.removeAttribute("aria-activedescendant");
    byId("rows").replaceChildren(...this.#shown.slice(first, end).map((test, i) => this.#row(test, first + i)));
    if (!this.#shown.length) byId("rows").append(el("p", "nothing", "No test matches."));
  }

  #row(test, position) {
    const row = el(
      "div",
      "row",
      badge(test.status),
      el("span", "test", shortName(test), test.where && el("span", "muted clip where", test.where)),
      el("span", "muted number", test.attempts.length > 1 && count(test.attempts.length)),
      el("span", "number", timeOf(test.outcome)),
    );
    for (const cell of row.children) cell.role = "gridcell";
    row.children[0].ariaLabel = RESULTS.get(test.status).word;
    Object.assign(row, { id: `row-${position}`, role: "row", ariaRowIndex: position + 2, ariaSelected: test === this.#chosen });
    row.style.top = `${position * ROW_HEIGHT}px`;
    if (test === this.#chosen) this.#grid.setAttribute("aria-activedescendant", row.id);
    row.addEventListener("click", () => {
      this.#chooseRow(position);
      byId("detail").firstChild.scrollIntoView({ block: "nearest" });
    });
    return row;
  }

  #chooseRow(position) {
    const test = this.#shown[clamp(position, 0, this.#shown.length - 1)];
    if (test) this.#page.choose(telling(test));
  }

  #onKey(event) {
    const screenful = Math.floor(this.#grid.clientHeight / ROW_HEIGHT) - 1;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: screenful, PageUp: -screenful, End: Infinity, Home: -Infinity }[event.key];
    if (step) {
      event.preventDefault();
      this.#chooseRow(this.#shown.indexOf(this.#chosen) + step);
    } else if (event.key === "Enter" && event.target === this.#grid) {
      byId("detail").focus();
    }
  }
}
