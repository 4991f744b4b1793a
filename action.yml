name: pytest-sdd
description: Judge a pull request against a contract that it cannot touch. Check out the default branch first.

inputs:
  contract:
    description: The contract's file.
    default: task.yaml
  install:
    description: The command that installs the change's requirements, in the sandbox. By default its lock file decides.
  python:
    description: The interpreter of a ready environment, in place of building one.
  verifiers:
    description: A folder of verifiers kept outside the repository.
  judge-requirements:
    description: A requirements file, from the default branch, with the libraries that the verifiers import.
  postgres:
    description: local, container, or the URL of a scratch server.
  shard:
    description: Run share K/N. The action in ci/merge joins the shares.
  approver:
    description: The least role that may approve changes to the tests. One of write, maintain and admin.
    default: maintain
  artifact:
    description: The name of the evidence's artifact. Each job needs its own.
    default: sdd-evidence
  token:
    description: Fetches the pull request and reads its comments. The change's code never sees it.
    default: ${{ github.token }}

outputs:
  evidence:
    description: The folder with evidence.json, report.html, results.sarif and junit.xml.
    value: ${{ runner.temp }}/${{ inputs.artifact }}

runs:
  using: composite
  steps:
    - name: Install the judge
      shell: bash
      env:
        JUDGE_REQUIREMENTS: ${{ inputs.judge-requirements }}
      run: |
        "$GITHUB_ACTION_PATH/ci/allow-sandbox"
        "$GITHUB_ACTION_PATH/ci/install-judge"
    - name: Judge the change
      shell: bash
      env:
        SDD_TOKEN: ${{ inputs.token }}
        CONTRACT: ${{ inputs.contract }}
        EVIDENCE: ${{ runner.temp }}/${{ inputs.artifact }}
        APPROVER: ${{ inputs.approver }}
        INSTALL: ${{ inputs.install }}
        PYTHON: ${{ inputs.python }}
        VERIFIERS: ${{ inputs.verifiers }}
        POSTGRES: ${{ inputs.postgres }}
        SHARD: ${{ inputs.shard }}
      run: >-
        "$RUNNER_TEMP/sdd-judge/bin/python" -I -m pytest_sdd ci "$CONTRACT"
        --evidence="$EVIDENCE" --approver="$APPROVER"
        ${INSTALL:+"--install=$INSTALL"} ${PYTHON:+"--python=$PYTHON"} ${VERIFIERS:+"--verifiers=$VERIFIERS"}
        ${POSTGRES:+"--postgres=$POSTGRES"} ${SHARD:+"--shard=$SHARD"}
    - name: Keep the evidence
      if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
        if-no-files-found: ignore
        overwrite: true
