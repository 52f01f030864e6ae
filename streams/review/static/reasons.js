// Why a doubt was raised, in a clerk's words. The keys are the events' `review_reasons`.

import { capital } from "./wording.js";

const SENTENCES = new Map(Object.entries({
  "unsure whether a document starts here": "This could be a first page, or it could belong with the page before.",
  "page cannot be read": "This page is damaged. Scan it again if it is needed.",
  "page was not analysed": "pss could not examine this page, so it may start a document.",
  "follows a page that was not read": "pss could not read the page before, which may be the real first page.",
  "every page is blank": "Every page of this document looks blank.",
  "separator code on a page with content": "This page has a separator code, but other print too.",
  "pages did not arrive": "Pages just before this one never arrived from the scanner.",
  "document is too long": "The document was cut here because it had reached the greatest length.",
  "document may continue": "The scan stopped here, perhaps in the middle of the document.",
  "may continue an earlier document": "This may be the rest of a document from an earlier stack.",
  "first sheet missing": "By the printed page numbers, the sheet that belongs before this one is missing.",
  "sheet missing": "The printed page numbers jump here, so a sheet may be missing.",
  "last sheet missing": "By the printed page numbers, more pages should follow this one.",
  "sheets out of order": "The printed page numbers are out of order here. Move the pages, and then accept.",
}));

function sentence(reason) {
  const [, what] = reason.match(/^affects (.*)/s) ?? [];
  return SENTENCES.get(reason) ?? (what ? `As the pages now stand, ${what} may be lost or misplaced.` : `${capital(reason)}.`);
}

export const whyDoubtful = (page) => page.why.map(sentence).join(" ");
