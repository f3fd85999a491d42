"""Image files."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from ata_verify.render import figures


@pytest.mark.parametrize("image_format", ["svg", "png", "pdf"])
def test_glyph_outside_the_main_font_is_drawn_without_warning(image_format):
    def render_title(title):
        with figures.style():
            figure = figures.new_figure(1, 1)
            figure.suptitle(title)
        return figures.render_image(figure, image_format)

    with warnings.catch_warnings(action="error"):
        assert render_title("a中") != render_title("a")


def test_threads_draw_the_same_image_and_restore_the_settings():
    def draw_image(_):
        with figures.open_canvas([[0]], (2, 2), {"title": r"$\alpha^2$"}) as canvas:
            time.sleep(0.01)  # Lets another thread enter or leave the style.
            canvas.panels[0].plot([0, 1], [0, 1])
        return figures.render_image(canvas.figure, "svg")

    expected = draw_image(None)
    font_size = matplotlib.rcParams["font.size"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw_image, range(4))) == {expected}
    assert matplotlib.rcParams["font.size"] == font_size
