// A stack as the server last described it, and the ways from one of its pages to another.

const highestBelow = (pages, number) => pages.reduce((best, one) => (one.number < number && one.number > (best?.number ?? 0) ? one : best), null);

export class Stack {
  constructor(view) {
    Object.assign(this, view);
    this.documents = view.documents.map((one, index) => {
      const [document, blank] = [{ ...one, position: index + 1 }, new Set(one.blank)];
      document.shown = one.pages.map((number) => ({ number, document, starts: number === one.pages[0], blank: blank.has(number) }));
      return document;
    });
    const held = this.documents.flatMap((one) => one.shown);
    this.ranks = new Map(held.map((page) => page.number).sort((a, b) => a - b).map((number, rank) => [number, rank]));
    this.cards = [...this.documents]; // And one for each page that would come back as a document of its own.
    for (const [number, reason] of Object.entries(view.left_out)) this.#place({ number: Number(number), reason }, held);
    this.pages = this.cards.flatMap((one) => one.shown);
    const doubts = new Set(view.doubts);
    this.pages.forEach((page, index) => {
      Object.assign(page, { index, doubtful: doubts.has(page.number), why: view.why[page.number] ?? [], like: view.like[page.number] });
    });
  }

  /** A page that is in no PDF is shown where it would come back. */
  #place(page, held) {
    const home = page.reason === "removed by a clerk"
      ? this.documents.find((one) => one.removed.includes(page.number))
      : highestBelow(held, page.number)?.document ?? this.documents[0];
    if (home) return home.shown.splice(home.shown.indexOf(highestBelow(home.shown, page.number)) + 1, 0, page);
    const before = this.cards.findLastIndex((card) => highestBelow(card.shown, page.number));
    this.cards.splice(before + 1, 0, { pages: [], shown: [page], left_out: [], details: {} });
  }

  /** The page with that number, or the nearest to it. */
  page(number) {
    return this.pages.find((page) => page.number === number) ?? this.pages.find((page) => page.number > number) ?? this.pages.at(-1);
  }

  /** Such as "pages 1–3, 9". A run of pages passes over those that are in no document. */
  span(numbers) {
    const runs = [];
    for (const number of numbers) {
      if (this.ranks.get(number) === this.ranks.get(runs.at(-1)?.at(-1)) + 1) runs.at(-1).push(number);
      else runs.push([number]);
    }
    const listed = runs.map((run) => (run.length > 1 ? `${run[0]}–${run.at(-1)}` : run[0]));
    return `${numbers.length > 1 ? "pages" : "page"} ${listed.join(", ")}`;
  }

  /** A blank back or a separator sheet says nothing of how the document before the cut ends. */
  printedBefore(page) {
    return this.pages.findLast((one) => one.index < page.index && !one.blank && !one.reason);
  }

  /** The next doubt after that page, or with `way` -1 before it. It goes round at the ends. */
  nextDoubt(number, way = 1) {
    const doubts = way > 0 ? this.doubts : this.doubts.toReversed();
    return doubts.find((doubt) => (doubt - number) * way > 0) ?? doubts[0];
  }

  /** Whether that page, or the cut before it, can take the action. */
  allows(action, page) {
    if (action === "undo") return Boolean(this.undo);
    if (action === "restore") return page.blank || this.restorable.includes(page.number);
    if (page.reason) return action === "accept" && page.doubtful;
    return action !== "join" || !(page.starts && page.document.position === 1);
  }
}
