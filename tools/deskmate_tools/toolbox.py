"""The tools as the model sees them. Descriptions are short because every turn pays for them."""

from collections.abc import Callable, Sequence

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, tool
from pydantic import ValidationError

from deskmate_tools import calculate as arithmetic
from deskmate_tools import git, reading, symbols
from deskmate_tools import grep as grepping
from deskmate_tools import project_map as mapping
from deskmate_tools.errors import ToolError
from deskmate_tools.search.excerpts import excerpts
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Budget, Observation

_MOST_FOR_SEARCH = 3000  # tokens; beyond this come only weak matches


@tool
def calculate(expression: str) -> Observation:
    """Do arithmetic."""
    return Observation(arithmetic.calculate(expression))


def workspace_tools(searcher: Callable[[], Searcher], budget: Budget) -> list[BaseTool]:
    """`searcher` is asked at each call, since proposed changes alter what there is to read."""

    @tool
    def search(query: str) -> Observation:
        """Find code and docs by keywords."""
        return excerpts(searcher(), budget.at_most(_MOST_FOR_SEARCH), searcher().search(query))

    @tool
    def read_file(path: str, start: int | None = None, end: int | None = None) -> Observation:
        """Read a file, or its lines from start to end."""
        return reading.read_file(searcher().workspace, budget, path, start, end)

    @tool
    def grep(pattern: str, glob: str | None = None) -> Observation:
        """Find lines that match a regex. A glob that starts with a path reaches dependencies."""
        return grepping.grep(searcher().workspace, budget, pattern, glob)

    @tool
    def list_files(glob: str | None = None) -> Observation:
        """List files."""
        return reading.list_files(searcher().workspace, budget, glob)

    @tool
    def outline(path: str) -> Observation:
        """List a file's definitions."""
        return symbols.outline(searcher().workspace, budget, path)

    @tool
    def git_diff(path: str | None = None) -> Observation:
        """Show the changes since the last commit, proposed ones included."""
        return git.git_diff(searcher().workspace, budget, path)

    @tool
    def project_map() -> Observation:
        """Show the project's purpose, main files and entry points."""
        return mapping.project_map(searcher(), budget.at_most(_MOST_FOR_SEARCH))

    return [search, read_file, grep, list_files, outline, git_diff, project_map]


class Toolbox:
    def __init__(self, tools: Sequence[BaseTool]) -> None:
        self.tools = {each.name: each for each in tools}

    async def run(self, call: ToolCall) -> Observation:
        """The model's mistakes come back as observations, so that it can mend them."""
        chosen = self.tools.get(call["name"])
        if chosen is None:
            return Observation(f"There is no such tool. The tools are {', '.join(self.tools)}.")
        try:
            observation: Observation = await chosen.ainvoke(call["args"])
        except ToolError as error:
            return Observation(str(error))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return Observation(f"Wrong arguments. {'; '.join(faults)}.")
        return observation
