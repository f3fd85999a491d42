"""Render the Jinja templates of the LaTeX, Coq and HTML outputs."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE_BY_EXTENSION = {"tex": "latex", "v": "coq", "html": "html"}

# Jinja's default delimiters use braces, % and #, which are LaTeX syntax.
_LATEX_DELIMITERS: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


@cache
def _get_environment(extension: str) -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader(f"ata_verify.render.{_PACKAGE_BY_EXTENSION[extension]}"),
        autoescape=extension == "html",
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **(_LATEX_DELIMITERS if extension == "tex" else {}),
    )


def render_template(template_name: str, /, **context: Any) -> str:
    """Render the template ``NAME.EXTENSION.jinja`` of that format's package. Only HTML is escaped automatically."""
    extension = template_name.split(".")[1]
    return _get_environment(extension).get_template(template_name).render(context)
