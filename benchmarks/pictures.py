"""Take the manual's pictures, of the dashboard's own examples: `python -m benchmarks.pictures`."""

import io
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from playwright.sync_api import Page

from benchmarks import browser

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"

# In pixels. The window is tall enough that no page has to be scrolled.
WINDOW_WIDTH = 1280
WINDOW_HEIGHT = 2000
MARGIN = 12

COLOURS = 256  # with fewer, the pale red of a failure becomes the orange of a warning
DRAWING_MILLISECONDS = 3000  # the browser draws charts and tables after the server has finished

TITLE = "h1"
VERDICT = ".dx-verdict"
CHART = '[data-testid="stVegaLiteChart"]'
TABLE = '[data-testid="stDataFrame"]'
CODE = '[data-testid="stCode"]'


class Picture(NamedTuple):
    """A page of an example, from the top of one element to the bottom of another."""

    name: str
    example: str
    page: str
    first: str
    last: str


PICTURES = (
    Picture("overview", "Balanced class weights", "Overview", TITLE, f"{CHART} >> nth=-1"),
    Picture("loss", "Balanced class weights", "Loss", VERDICT, CHART),
    Picture("calibration", "Balanced class weights", "Calibration", VERDICT, f"{CHART} >> nth=1"),
    Picture("runs", "Two models of churn", "Runs", TITLE, '[data-testid="stExpander"]'),
    Picture("slices", "Two models of churn", "Slices", VERDICT, CHART),
    Picture("compare", "Two models of churn", "Compare", VERDICT, f"{CHART} >> nth=1"),
    Picture(
        "text", "A language model", "Loss", "text=The loss on the text", ".dx-passage >> nth=2"
    ),
    Picture("init", "A bad start", "Loss at init", VERDICT, CODE),
    Picture("training", "Training that overfits", "Training", VERDICT, CHART),
    Picture("labels", "A good model", "Suspect labels", VERDICT, TABLE),
    Picture("entropy", "A good model", "Entropy explorer", TITLE, CHART),
)


def take(page: Page, picture: Picture) -> Image.Image:
    if page.locator(TITLE).inner_text() != picture.page:
        browser.go(page, picture.page)
    page.mouse.move(0, 0)  # or a tooltip may show
    page.wait_for_timeout(DRAWING_MILLISECONDS)

    content = page.get_by_test_id("stMainBlockContainer").locator("> div").first.bounding_box()
    first = page.locator(picture.first).first.bounding_box()
    last = page.locator(picture.last).first.bounding_box()
    assert content and first and last, f"A part of the picture {picture.name} is hidden."
    whole = Image.open(io.BytesIO(page.screenshot())).convert("RGB")

    left, right = content["x"] - MARGIN, content["x"] + content["width"] + MARGIN
    top, bottom = first["y"] - MARGIN, last["y"] + last["height"] + MARGIN
    return whole.crop((left, top, right, bottom))


def save(image: Image.Image, name: str) -> None:
    path = FOLDER / f"{name}.png"
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB", flush=True)


def main() -> None:
    with browser.served() as (url, _), browser.chromium() as chromium:
        for example, pictures in groupby(PICTURES, lambda picture: picture.example):
            page = browser.visit(chromium, url)
            page.set_viewport_size({"width": WINDOW_WIDTH, "height": WINDOW_HEIGHT})
            browser.choose(page, example)
            for picture in pictures:
                save(take(page, picture), picture.name)
            page.context.close()


if __name__ == "__main__":
    main()
