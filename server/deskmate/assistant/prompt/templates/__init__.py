"""The words that the model is given. A variable's text is inserted and never read as a template."""

from functools import cache
from importlib import resources

from langchain_core.prompts import PromptTemplate


def prompt(name: str, /, **variables: object) -> str:
    return _template(name).format(**variables).strip()


@cache
def _template(name: str) -> PromptTemplate:
    text = resources.files(__package__).joinpath(f"{name}.md").read_text("utf-8")
    return PromptTemplate.from_template(text)
