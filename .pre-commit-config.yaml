# The hooks use the pinned tools of `make lint`, so that both always agree.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-contracts
        name: import contracts
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
      - id: vocabulary
        name: vocabulary
        entry: .venv/bin/pytest --quiet tests/test_vocabulary.py
        language: system
        pass_filenames: false
