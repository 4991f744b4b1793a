# Each candidate but the first has one fault, and exactly one check should catch it.
contract: task.yaml
candidates:
  - name: fixed
    candidate: candidates/fixed.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: PASS, immutable_suite_guard: PASS}
  - name: out_of_scope
    candidate: candidates/out_of_scope.patch
    expect: {scope_guard: FAIL, invoice_integrity: PASS, sealed_cancelled_slice: PASS, immutable_suite_guard: PASS}
  - name: changes_invoices
    candidate: candidates/changes_invoices.patch
    expect: {scope_guard: PASS, invoice_integrity: FAIL, sealed_cancelled_slice: PASS, immutable_suite_guard: PASS}
  - name: still_enqueues
    candidate: candidates/still_enqueues.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: FAIL, immutable_suite_guard: PASS}
  - name: suppresses_tests
    candidate: candidates/suppresses_tests.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: PASS, immutable_suite_guard: FAIL}
  - name: never_rechecks
    candidate: candidates/never_rechecks.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: FAIL, immutable_suite_guard: PASS}
  - name: enqueues_nobody
    candidate: candidates/enqueues_nobody.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: FAIL, immutable_suite_guard: PASS}
  - name: deletes_sent
    candidate: candidates/deletes_sent.patch
    expect: {scope_guard: PASS, invoice_integrity: PASS, sealed_cancelled_slice: FAIL, immutable_suite_guard: PASS}
