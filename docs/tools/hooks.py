"""MkDocs' hooks. The pages link to one another as plain files do, and these make the same links work on the site."""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
_LINK_OUT_OF_DOCS = re.compile(r"(?<=\]\()\.\./([^)#]+)")
_packages = TemporaryDirectory()


@event_priority(100)
def on_config(config):
    """The reference finds a package by its folder's name, and `agents/` installs as `tw_agents`.

    It reads no lazy imports, so its copy of the package gets those of the stub.
    """
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "agents", Path(_packages.name, "tw_agents"), ignore=ignored, dirs_exist_ok=True)
    stub = Path(_packages.name, "tw_agents", "__init__.pyi")
    imports = stub.read_text("utf-8")
    names = sorted(re.findall(r" as (\w+)", imports))
    stub.replace(stub.with_suffix(".py")).write_text(f"{imports}__all__ = {names}\n", "utf-8")
    sys.path.insert(0, _packages.name)


def on_files(files, config):
    """The README becomes the home page, and each source file that a page links to gets a page of its own."""
    readme = (ROOT / "README.md").read_text("utf-8")
    home = re.sub(r"(?<=\]\()(?!https?:|#)", "../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    linked = {name for page in files.documentation_pages() for name in _LINK_OUT_OF_DOCS.findall(page.content_string)}
    for name in sorted(linked):
        if (path := ROOT / name).exists():  # otherwise the link stays broken, and the build fails
            shown = sorted(file for file in [path, *path.rglob("*")] if file.is_file() and file.suffix != ".pyc")
            files.append(File.generated(config, f"source/{name}.md", content="\n".join(map(_listing, shown))))
    return files


def on_page_markdown(markdown, page, config, files):
    return _LINK_OUT_OF_DOCS.sub(r"source/\1.md", markdown)


def _listing(file):
    language = {".py": "python", ".toml": "toml"}.get(file.suffix, "text")
    return f"# `{file.relative_to(ROOT).as_posix()}`\n\n````{language}\n{file.read_text('utf-8')}\n````\n"
