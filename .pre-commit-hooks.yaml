- id: sdd-check
  name: sdd check
  description: Check the change's scope, and that it weakens no test. No test is run.
  entry: sdd check
  args: [task.yaml]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
