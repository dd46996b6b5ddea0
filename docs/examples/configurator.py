"""A configurator over HTTP. It takes the last option at each question.

Usage: python3 configurator.py URL KB
"""

import json
import sys
import urllib.request
from typing import Any


def options(url: str, kb: str, choices: dict[str, str]) -> dict[str, Any]:
    body = json.dumps({"choices": choices}).encode()
    with urllib.request.urlopen(f"{url}/v1/kbs/{kb}/options", body) as reply:
        return json.load(reply)


def main(url: str, kb: str) -> None:
    choices: dict[str, str] = {}
    while (answer := options(url, kb, choices))["next"]:
        question = answer["next"]
        offered = answer["options"][question]
        print(f"{answer['count']} variants left. {question}: {', '.join(offered)}?")
        choices[question] = offered[-1]
    print(" ".join(f"{name}={values[0]}" for name, values in answer["options"].items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
