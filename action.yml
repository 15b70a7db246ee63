name: simwarp
description: Runs GPU code on a simulated GPU, and marks what it finds in the pull request.
inputs:
  run:
    description: Commands for bash, such as `pytest --simwarp` or `simwarp exec make test`.
    required: true
  extras:
    description: Extras of simwarp to install. By default `test,nvcc` on Linux and `test` elsewhere.
    default: ""
  working-directory:
    description: Where the commands run.
    default: .
  upload-sarif:
    description: Whether to upload the findings to code scanning.
    default: "true"
  category:
    description: Tells apart the uploads of a job that uses this action more than once.
    default: ""
outputs:
  sarif-file:
    description: The findings as SARIF. Empty if the commands failed with no finding.
    value: ${{ steps.results.outputs.sarif-file }}

# Inputs reach a script as variables, never as its text.
runs:
  using: composite
  steps:
    - name: Install simwarp
      id: install
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: |
        python=$(command -v python || command -v python3)
        # The system's own Python takes no packages.
        if "$python" -c 'import os, sys, sysconfig
        marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
        sys.exit(sys.prefix != sys.base_prefix or not os.path.exists(marker))'; then
          "$python" -m venv --system-site-packages "$RUNNER_TEMP/simwarp-venv"
          python=$RUNNER_TEMP/simwarp-venv/bin/python
        fi
        [ "$RUNNER_OS" = Linux ] && default=test,nvcc || default=test
        (cd "$GITHUB_ACTION_PATH" && "$python" -m pip install -q ".[${EXTRAS:-$default}]")
        "$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))' >>"$GITHUB_PATH"
        echo "SIMWARP_CACHE_DIR=${SIMWARP_CACHE_DIR:-$RUNNER_TEMP/simwarp-cache}" >>"$GITHUB_ENV"
        key=$("$python" -P -m simwarp cache --key)
        {
          echo "python=$python"
          echo "key=$key-$GITHUB_JOB-"
          echo "findings=$RUNNER_TEMP/simwarp-findings-$$-$RANDOM"
        } >>"$GITHUB_OUTPUT"

    - name: Restore compiled code
      id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ env.SIMWARP_CACHE_DIR }}
        key: ${{ steps.install.outputs.key }}
        restore-keys: ${{ steps.install.outputs.key }}

    - name: Run
      id: commands
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMANDS: ${{ inputs.run }}
        SIMWARP_FINDINGS_FOLDER: ${{ steps.install.outputs.findings }}
      run: bash -eo pipefail -c "$COMMANDS"

    - name: Gather the findings
      id: results
      if: ${{ !cancelled() && steps.install.outputs.key != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        KEY: ${{ steps.install.outputs.key }}
        FINDINGS: ${{ steps.install.outputs.findings }}
        OUTCOME: ${{ steps.commands.outcome }}
      run: |
        "$PYTHON" -P -m simwarp.ci.gathering "$FINDINGS" "$FINDINGS.sarif" "$OUTCOME"
        [ ! -f "$FINDINGS.sarif" ] || echo "sarif-file=$FINDINGS.sarif" >>"$GITHUB_OUTPUT"
        # A file of the cache is named for its content, so the same names need no new copy.
        mkdir -p "$SIMWARP_CACHE_DIR"
        names=$(cd "$SIMWARP_CACHE_DIR" && find . -type f | sort | cksum | tr ' ' -)
        echo "key=$KEY$names" >>"$GITHUB_OUTPUT"

    - name: Keep compiled code
      if: ${{ !cancelled() && steps.results.outputs.key != '' && steps.results.outputs.key != steps.restore.outputs.cache-matched-key }}
      uses: actions/cache/save@v4
      with:
        path: ${{ env.SIMWARP_CACHE_DIR }}
        key: ${{ steps.results.outputs.key }}

    # A repository may have no code scanning. The commands alone decide whether the job passes.
    - name: Upload the findings
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.results.outputs.sarif-file != '' }}
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.results.outputs.sarif-file }}
        category: ${{ inputs.category }}
