import doctest
import re
from pathlib import Path

from instruments.engine import read_definition, score, yamlfile

DOCS = Path(__file__).parents[3] / "docs"


def test_the_manuals_python_example_gives_what_it_shows():
    outcome = doctest.testfile(str(DOCS / "scoring.md"), module_relative=False)
    assert (outcome.attempted, outcome.failed) == (4, 0)


def test_the_manuals_instrument_loads_and_scores():
    text = re.search(r"```yaml\n(.*?)```", (DOCS / "instrument-files.md").read_text(), re.S)[1]
    assert score(read_definition(yamlfile.read(text)), {"settled": 2, "rushed": 0})["calm"].value == 4
