"""A small project that has adopted the gate."""

CONTRACT = """
    specification: {id: S, owner: o, snapshot: "git:main"}
    task: {task_id: T, contract_version: v1, allowed_writes: [src/**, tests/**], commit_authority: o}
    acceptance:
      - {id: tests, command: pytest tests}
    suite: {verifiers: acceptance}
"""
TEST = "from shop import total\n\ndef test_total():\n    assert total() == 3\n"
WEAKENED = {"tests/test_shop.py": TEST.replace("== 3", ">= 0")}

SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "src/shop/__init__.py": "def total():\n    return 3\n",
    "tests/test_shop.py": TEST,
}
ADOPTED = SHOP | {"task.yaml": CONTRACT, "acceptance/sealed.py": "HIDDEN = 'sealed-text'\n", "docs/index.md": ""}
