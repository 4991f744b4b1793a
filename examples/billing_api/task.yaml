specification:
  id: SPEC-BILLING-214
  owner: subscription-product
  snapshot: "git:main"
  invariant:
    - cancelled_at_enqueue_commit_never_enqueued
    - invoice_state_unchanged
  intentionally_open:
    - implementation_shape

task:
  task_id: TASK-BILLING-214-01
  contract_version: v1
  deliverables:
    - sealed_patch_against_input_revision
    - evidence_package
  allowed_writes:
    - src/reminders/**
    - tests/reminders/**
  forbidden_actions:
    - production_database_write
    - production_message_send
    - billing_state_change
    - delete_or_weaken_tests
  budget:
    wall_seconds: 1800
    max_actions: 80
  commit_authority: billing-code-owner

acceptance:
  - id: compile
    command: make typecheck
    required: true
  - id: reminder_regression
    command: pytest tests/reminders
    required: true
  - id: sealed_cancelled_slice
    verifier: reminder-contract-v4
    expect: enqueued_count == 0
    covers: [cancelled_at_enqueue_commit_never_enqueued]
    required: true
  - id: invoice_integrity
    verifier: table-hash-compare
    expect: before_hash == after_hash
    covers: [invoice_state_unchanged, billing_state_change]
    required: true
  - id: scope_guard
    verifier: changed-path-policy
    expect: changed_paths subset_of allowed_writes
    required: true
  - id: immutable_suite_guard
    verifier: frozen-suite-manifest
    expect: required_checks_unchanged_and_executed_without_suppression
    required: true

suite:
  verifiers: acceptance

database:
  setup: [db/schema.sql, db/samples.sql]
  exercise: PYTHONPATH=src python -m reminders --today 2030-03-01
  protected:
    invoices: {exclude: [synced_at]}
