"""LDA topics, learnt by gensim with each page as a document."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from gensim.models import LdaModel

from pss_inference.arrays import Arrays
from pss_inference.errors import PssError
from pss_inference.models.topics import hashes, known


def fit_topics(
    pages: Sequence[Sequence[str]], words: Iterable[str], count: int, seed: int
) -> Arrays:
    """The weights of `Topics`, over a vocabulary of `words`."""
    vocabulary = np.unique(hashes(words))
    if not len(vocabulary):
        raise PssError("the documents hold too little text to learn from")
    bags = [list(Counter(known(vocabulary, page).tolist()).items()) for page in pages]
    names = {index: str(index) for index in range(len(vocabulary))}
    lda = LdaModel(bags, count, names, chunksize=500, passes=4, eval_every=None, random_state=seed)
    log_words = lda.state.get_Elogbeta().astype(np.float16)
    return {"topics.vocabulary": vocabulary, "topics.log_words": log_words}
