"""The docs' self-contained examples run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    if "\nassert " in code
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code):
    if "import torch" in code:
        pytest.importorskip("torch")
    exec(code, {})
