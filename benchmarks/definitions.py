"""CPU time for a synthetic instrument of 2,000 items. Run: python -m benchmarks.definitions"""

import time
from collections.abc import Callable
from contextlib import suppress

from instruments.engine import Definition, Refusal, read_definition, score, to_yaml, walk, yamlfile

KEYS = [f"q{number}" for number in range(2000)]


def report(name: str, work: Callable[[], object]) -> None:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    print(f"{name}: {min(times):.3f} s")


def refuse(text: str) -> None:
    with suppress(Refusal):
        yamlfile.read(text)
        raise AssertionError("The file was not refused.")


def main() -> None:
    options = [{"code": code, "label": f"Option {code}"} for code in range(5)]
    items = [
        {"key": key, "type": "single", "text": "How often do you do this?", "options": options}
        for key in KEYS
    ]
    document = {"slug": "long", "title": "Long", "items": items, "scores": [{"key": "total", "items": KEYS}]}
    definition, answers = Definition.from_document(document), dict.fromkeys(KEYS, 2)
    text = to_yaml(definition)
    report("read and check the YAML", lambda: read_definition(yamlfile.read(text)))
    report("decide what is shown", lambda: walk(definition, answers))
    report("check and score a response", lambda: score(definition, answers))
    report("refuse a file of a million values", lambda: refuse("[" + "1," * 1_000_000 + "]"))


if __name__ == "__main__":
    main()
