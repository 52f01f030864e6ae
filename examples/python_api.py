"""Split a scan, and find what each document is most like: python python_api.py SCAN FOLDER"""

import sys
from pathlib import Path

from pss_inference.api import Encoder, Library, Problem, Written, open_stacks, split_to_folder

if __name__ == "__main__":  # The pool's processes import this file again.
    scan, folder = map(Path, sys.argv[1:])
    with Encoder() as encoder:
        stacks = open_stacks([scan], encoder)
        for result in split_to_folder(encoder, stacks, folder / "documents"):
            if isinstance(result, Written):
                print(result.file, result.pages, result.document.needs_review)
            elif isinstance(result, Problem):
                print(result.message, file=sys.stderr)

    with Library(folder / "index") as library:
        for file in library.add(folder / "documents"):
            for match in library.similar(file, top=1).matches:
                print(file.name, "is most like", Path(match.document).name, match.score)
