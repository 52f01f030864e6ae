"""One self-contained HTML page of scores, plots and mistakes."""

import io
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from pss_inference.scans.opening import load_page
from pss_inference.storage.files import write_whole
from training.evaluation import scores
from training.evaluation.decisions import Decisions, PagePlace

_PICTURE = (640, 640)


def write_report(path: Path, streams: Sequence[Decisions], model: str) -> None:
    mistakes = [
        {
            "source": stream.source,
            "kind": "False cut" if stream.cuts[index] else "Missed cut",
            "probability": stream.probabilities[index],
            "pages": [_picture(place) for place in stream.pages[index - 1 : index + 1]],
        }
        for stream in streams
        for index in stream.mistakes
    ]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("training", "evaluation"), autoescape=True
    )
    html = pages.get_template("report.html").render(
        model=model, table=scores.table(streams), plots=_plots(streams), mistakes=mistakes
    )
    write_whole(path, html.encode(errors="replace"))


def _picture(place: PagePlace) -> dict[str, str]:
    image, jpeg = load_page(*place), io.BytesIO()
    image.thumbnail(_PICTURE)
    image.save(jpeg, "JPEG")
    caption = f"{place[0].name}, page {place[1] + 1}"
    return {"caption": caption, "jpeg": b64encode(jpeg.getvalue()).decode()}


def _plots(streams: Sequence[Decisions]) -> str:
    truth, cuts, probabilities = scores.judged(streams)
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    curve, calibration, review = figure.subplots(1, 3)
    if truth.any():
        precision, recall, _ = precision_recall_curve(truth, probabilities)
        curve.plot(recall, precision)
    curve.set(title="Precision against recall", xlabel="Recall", ylabel="Precision")
    counts, predicted, observed = scores.reliability(truth, probabilities)
    calibration.plot([0, 1], [0, 1], color="0.8")
    calibration.scatter(predicted, observed, s=12 * np.sqrt(counts), zorder=2)
    calibration.set(title="Calibration", xlabel="Probability of a cut", ylabel="Share of true cuts")
    found = scores.errors_found(truth != cuts, probabilities)
    review.plot(np.linspace(0, 1, len(found)), found)
    review.set(title="Review, least sure first", xlabel="Pages seen", ylabel="Errors found")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120)
    return b64encode(png.getvalue()).decode()
