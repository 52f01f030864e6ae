// A stack as the server last described it, and the ways from one of its pages to another.

export class Stack {
  constructor(view) {
    Object.assign(this, view);
    const doubts = new Set(view.doubts);
    const leftOut = Object.entries(view.left_out).map(([number, reason]) => ({ number: Number(number), reason }));
    this.documents = view.documents.map((one, index) => {
      const document = { ...one, position: index + 1 };
      const blank = new Set(one.blank);
      document.shown = one.pages.map((number) => ({ number, starts: number === one.pages[0], blank: blank.has(number) }));
      // A page that is in no PDF is shown with the document in or after which it lay.
      const next = view.documents[index + 1]?.pages[0] ?? Infinity;
      while (leftOut[0]?.number < next) document.shown.push(leftOut.shift());
      document.shown.sort((a, b) => a.number - b.number);
      for (const page of document.shown) Object.assign(page, { document, doubtful: doubts.has(page.number), like: view.like[page.number] });
      return document;
    });
    this.pages = this.documents.flatMap((one) => one.shown);
    this.pages.forEach((page, index) => { page.index = index; });
  }

  /** The page with that number, or the nearest to it. */
  page(number) {
    return this.pages.find((page) => page.number >= number) ?? this.pages.at(-1);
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

  /** Whether the cut before that page can take the action. */
  allows(action, page) {
    if (action === "undo") return Boolean(this.undo);
    if (page.reason) return action === "accept" && page.doubtful;
    return action !== "join" || !(page.starts && page.document.position === 1);
  }
}
