name: pytest-sdd merge
description: Join the evidence of all shards into one verdict.

inputs:
  shards:
    description: A pattern for the names of the shards' artifacts.
    default: sdd-shard-*
  artifact:
    description: The name of the joined evidence's artifact.
    default: sdd-evidence

runs:
  using: composite
  steps:
    - name: Install the judge
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/../install-judge"
    - uses: actions/download-artifact@v8
      with:
        pattern: ${{ inputs.shards }}
        path: ${{ runner.temp }}/sdd-shards
    - name: Join the shards
      shell: bash
      env:
        EVIDENCE: ${{ runner.temp }}/${{ inputs.artifact }}
      run: |
        sdd() { "$RUNNER_TEMP/sdd-judge/bin/python" -I -m pytest_sdd "$@"; }
        status=0
        sdd merge "$RUNNER_TEMP"/sdd-shards/*/ --output="$EVIDENCE" || status=$?
        sdd report "$EVIDENCE"
        sdd report "$EVIDENCE" --output="$EVIDENCE/results.sarif"
        exit "$status"
    - name: Keep the evidence
      if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
        if-no-files-found: ignore
        overwrite: true
