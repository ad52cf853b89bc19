# Hooks for pre-commit. They run the tfdeps that is on the PATH. docs/installing.md says how to use them.
- id: tfdeps-lock
  name: tfdeps lock -check
  description: Fail if the lock of a root module that changed is out of date.
  entry: scripts/hook.sh lock -check
  language: script
  args: [--]
  # Every changed file is passed, since tfdeps knows which ones a root module uses.
  types: []
  types_or: [file, symlink]
  # A commit that only deletes files has none to pass, and must be checked all the same.
  always_run: true
  # tfdeps works on many roots at once by itself.
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: tfdeps-audit
  name: tfdeps audit
  description: Fail if the lock of a root module that changed has a hash that is not the publisher's.
  entry: scripts/hook.sh audit
  language: script
  args: [--]
  types: []
  types_or: [file, symlink]
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
