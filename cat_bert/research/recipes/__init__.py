"""One function for each experiment. It takes the tasks, since they set the number of steps."""

from collections.abc import Callable

from cat_bert.config import RunConfig
from cat_bert.research.recipes import best, cpu, paper, poster

# The recipes that the papers report, which `sizes.at_size` can scale down.
PUBLISHED = {recipe.__name__: recipe for recipe in (*paper.RECIPES, *poster.RECIPES)}
_UNPUBLISHED = {recipe.__name__: recipe for recipe in (*cpu.RECIPES, *best.RECIPES)}
RECIPES: dict[str, Callable[..., RunConfig]] = _UNPUBLISHED | PUBLISHED
