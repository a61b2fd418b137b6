// The Review tab: the list of kept runs, the open run beside it, and marking.
import { get, post } from "./api.js";
import { el, fill } from "./dom.js";
import { FILTERS, clearFilters, filterBar } from "./filters.js";
import { change, currentParams, href } from "./location.js";
import { runPane } from "./run.js";
import { drawMark, emptyList, listHeading, pager, runRow } from "./run_list.js";
import { attempt, button, failure, skeleton, toast } from "./widgets.js";

/** @param {URLSearchParams} params */
function listQuery(params) {
  const known = [...FILTERS, "sort", "offset"];
  return String(new URLSearchParams([...params].filter(([key]) => known.includes(key))));
}

/** @param {Mark} mark @param {string | null} filter */
function passes(mark, filter) {
  return !filter || filter === (mark ?? "none") || (filter === "any" && mark !== null);
}

class Review {
  filters = filterBar();
  rows = el("div", "rows", skeleton());
  footer = el("footer", "pager");
  pane = runPane({
    move: (step) => this.move(step),
    mark: (mark) => this.mark(mark),
    close: () => this.close(),
  });
  element = el(
    "main",
    "review",
    this.filters.element,
    el("section", { class: "list", "aria-label": "Kept runs" }, this.rows, this.footer),
    this.pane.element,
  );
  keys = {
    j: () => this.move(1),
    k: () => this.move(-1),
    f: () => attempt(() => this.mark("failed")),
    g: () => attempt(() => this.mark("fine")),
    u: () => attempt(() => this.undo()),
    r: () => this.refresh(),
    "/": () => this.filters.search.select(),
    Escape: () => this.close(),
  };

  /** @type {KeptList | null} */
  list = null;
  /** What the list was last asked for. @type {string | null} */
  query = null;
  loading = Promise.resolve();
  loads = 0;
  isMarking = false;
  /** What each mark replaced. @type {{id: number, mark: Mark}[]} */
  replaced = [];

  /** @param {URLSearchParams} params */
  update(params) {
    this.element.classList.toggle("has-run", params.has("run"));
    this.filters.draw(params, this.list?.facets ?? {});
    if (listQuery(params) !== this.query) this.loading = this.load(params);
    this.pane.show(params.get("run"));
    this.point(params);
  }

  /** A list that is being read stays still. An empty one watches for the first run. */
  tick() {
    if (this.list?.stored === 0 && this.rows.ariaBusy === "false") this.refresh();
  }

  refresh() {
    this.loading = this.load(currentParams());
  }

  /** @param {URLSearchParams} params */
  async load(params) {
    const load = ++this.loads;
    this.query = listQuery(params);
    this.rows.ariaBusy = "true";
    try {
      /** @type {KeptList} */
      const list = await get(`v1/kept?${this.query}`);
      const body = list.runs.length
        ? [listHeading(), list.runs.map(runRow)]
        : await emptyList(list, params);
      if (load !== this.loads || !this.element.isConnected) return;
      if (!list.runs.length && list.total) return change({ offset: null }, true);
      this.draw(list, body);
    } catch (error) {
      if (load !== this.loads) return;
      const clear =
        FILTERS.some((key) => params.has(key)) && button("Clear the filter", clearFilters);
      this.draw(
        null,
        failure(error, () => this.refresh(), clear),
      );
    }
  }

  /** @param {KeptList | null} list @param {Child} body */
  draw(list, body) {
    const before = this.rows.textContent;
    const fresh = el("div", {}, body);
    this.list = list;
    this.rows.ariaBusy = "false";
    // Text that someone is selecting in the guide survives a look for new runs.
    if (list?.stored || fresh.textContent !== before) fill(this.rows, fresh);
    if (list?.stored) this.rows.scrollTop = 0;
    fill(
      this.footer,
      list &&
        list.total > 0 &&
        pager(
          list,
          (step) => this.turn(step),
          () => this.refresh(),
        ),
    );
    this.filters.element.hidden = list?.stored === 0;
    this.filters.draw(currentParams(), list?.facets ?? {});
    this.point(currentParams());
  }

  links() {
    return [...this.rows.querySelectorAll("a")].filter((link) => link.dataset.id);
  }

  /** Keeps the rows' links, and the one that is highlighted, in step with the URL. @param {URLSearchParams} params */
  point(params) {
    for (const link of this.links()) {
      link.href = href({ run: link.dataset.id ?? null }, params);
      link.ariaCurrent = link.dataset.id === params.get("run") ? "true" : null;
      if (link.ariaCurrent) link.scrollIntoView({ block: "nearest" });
    }
  }

  /** False at either end. @param {number} step */
  turn(step) {
    if (!this.list) return false;
    const { offset, limit, total, runs } = this.list;
    if (step < 0 ? offset === 0 : offset + runs.length >= total) return false;
    // Runs that were marked meanwhile may have left the filter, and the next ones moved up.
    const staying = runs.filter((run) => passes(run.mark, currentParams().get("mark"))).length;
    this.query = null;
    change({ offset: step < 0 ? Math.max(0, offset - limit) : offset + staying });
    return true;
  }

  /** Opens the next run if one is open, and else moves the focus. False at either end. @param {number} step */
  async move(step) {
    await this.loading;
    const isOpen = currentParams().has("run");
    const links = this.links();
    const at = links.findIndex((link) =>
      isOpen ? link.ariaCurrent : link === document.activeElement,
    );
    let next = at < 0 ? links.at(0) : links[at + step];
    if (!next && this.turn(step)) {
      await this.loading;
      next = this.links().at(step < 0 ? -1 : 0);
    }
    if (next && isOpen) change({ run: next.dataset.id ?? null }, true);
    else next?.focus();
    return Boolean(next);
  }

  close() {
    if (!currentParams().has("run")) return;
    const link = this.links().find((each) => each.ariaCurrent);
    change({ run: null });
    link?.focus();
  }

  /** @param {number} id @param {Mark} mark */
  async store(id, mark) {
    this.isMarking = true;
    await post(`v1/kept/${id}/mark`, { mark }).finally(() => (this.isMarking = false));
    const at = this.list?.runs.findIndex((run) => run.id === id) ?? -1;
    if (this.list && at >= 0) drawMark(this.links()[at], (this.list.runs[at].mark = mark));
    this.pane.setMark(id, mark);
  }

  /** Marks the run that is on the screen. @param {Mark} mark */
  async mark(mark) {
    const kept = this.pane.shown();
    if (!kept || this.isMarking) return;
    const before = { id: kept.id, mark: kept.mark };
    await this.store(kept.id, mark);
    this.replaced.push(before);
    const isLast = mark && this.pane.shown() === kept && !(await this.move(1));
    const undo = button(["Undo", el("kbd", {}, "u")], () => this.undo());
    toast(mark ? `Marked as ${mark}.` : "Mark removed.", isLast && " That was the last run.", undo);
  }

  async undo() {
    const before = this.replaced.at(-1);
    if (!before || this.isMarking) return;
    await this.store(before.id, before.mark);
    this.replaced.pop();
    change({ run: before.id }, true);
    toast("Undone.");
  }
}

/** @returns {View} */
export const reviewView = () => new Review();
