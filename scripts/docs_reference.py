"""A MkDocs hook that writes the reference pages from the declarations and docstrings."""

import importlib.util
import inspect
import re

from docstring_parser import DocstringStyle, parse
from mkdocs.structure.files import File

import napari_gpu_tools as gt
from napari_gpu_tools.execution import DECLARATIONS
from napari_gpu_tools.execution.functions import SHARED_KEYWORDS

PAGES = {
    "filter": "Filters",
    "segment": "Segmentation",
    "transform": "Geometry",
    "measure": "Measurement",
    "learn": "Learning",
    "other": "Devices, images, files and batches",
}
PROSE = "Notes|References|See Also"
HEADINGS = {
    "param": "parameter",
    "attribute": "attribute",
    "returns": "returns",
    "raises": "raises",
}


def on_files(files, config):
    pages = {"index": overview()}
    for page, title in PAGES.items():
        pages[page] = "\n\n".join([f"# {title}", *map(entry, names_on(page))])
    for page, text in pages.items():
        files.append(File.generated(config, f"reference/{page}.md", content=text))
    return files


def page_of(name):
    if importlib.util.find_spec(f"napari_gpu_tools.learn.{name.lower()}"):
        return "learn"
    return DECLARATIONS[name].menu if name in DECLARATIONS else "other"


def names_on(page):
    return sorted((name for name in gt.__all__ if page_of(name) == page), key=str.lower)


def link(name):
    return f"[`{name}`]({page_of(name)}.md#{name.lower()})"


def markdown(text):
    """Docstring markup as Markdown, with links to the names that we export."""

    def code(match):
        return link(match[2]) if match[1] == "`" and match[2] in gt.__all__ else f"`{match[2]}`"

    return re.sub(r"(``?)([^`]+)\1", code, text or "")


def table(heading, rows):
    lines = [(heading, ""), ("---", "---"), *rows]
    cells = [[" ".join(cell.split()) for cell in line] for line in lines]
    return "\n".join(f"| {name} | {text} |" for name, text in cells)


def overview():
    shared = [(f"`{name}`", markdown(text)) for name, text in SHARED_KEYWORDS.items()]
    parts = [
        "# All functions",
        "Examples assume `import napari_gpu_tools as gt` and `import numpy as np`.",
        "## Shared keywords",
        table("keyword", shared),
    ]
    for page, title in PAGES.items():
        summaries = [(link(name), markdown(summary(name))) for name in names_on(page)]
        parts += [f"## {title}", table("name", summaries)]
    return "\n\n".join(parts)


def summary(name):
    return inspect.getdoc(getattr(gt, name)).partition("\n\n")[0]


def signature(name):
    """The call without its annotations, wrapped to fit the page."""
    full = inspect.signature(getattr(gt, name))
    plain = [part.replace(annotation=part.empty) for part in full.parameters.values()]
    call = re.sub(r"<class 'numpy\.(\w+)'>", r"np.\1", str(inspect.Signature(plain)))
    return "\n    ".join(re.findall(r"\S.{0,78}(?:,(?= )|$)", f"gt.{name}{call}"))


def entry(name):
    item = getattr(gt, name)
    text, _, examples = inspect.getdoc(item).partition("\nExamples\n--------\n")
    parsed, parts = parse(text, DocstringStyle.NUMPYDOC), [f"## {name}"]
    if inspect.isfunction(inspect.unwrap(item)) or item is gt.Image:
        parts.append(f"```python\n{signature(name)}\n```")
    parts.append(markdown(re.split(r"\n[\w ]+\n-{3,}\n", text)[0]))
    for kind, heading in HEADINGS.items():
        found = [part for part in parsed.meta if part.args[0] == kind]
        rows = [(getattr(part, "arg_name", None) or part.type_name, part) for part in found]
        if kind == "param" and name in DECLARATIONS:
            rows = [row for row in rows if row[0] not in SHARED_KEYWORDS]
        if rows:
            parts.append(table(heading, [(f"`{n}`", markdown(p.description)) for n, p in rows]))
    if name in DECLARATIONS:
        parts.append("The other parameters are the [shared keywords](index.md#shared-keywords).")
    for title, body in re.findall(
        rf"\n({PROSE})\n-+\n(.*?)(?=\n\n[\w ]+\n---|\Z)", text, re.DOTALL
    ):
        parts.append(f"**{title}.** {markdown(body)}")
    if examples:
        parts.append(f"```pycon\n{examples}\n```")
    return "\n\n".join(parts)
