name: settle
description: Show whether a Kubernetes operator comes to rest, and upload the reports.
branding:
  icon: activity
  color: blue

inputs:
  command:
    description: The subcommand. One of run, explore, check and report.
    default: explore
  config:
    description: The profile. If empty, settle takes settle.yaml where there is one.
    default: ""
  baseline:
    description: The report.json of the base branch. Findings that it has do not fail the run.
    default: ""
  shard:
    description: The part of the work to do, as I/N, counted from 1.
    default: ""
  args:
    description: Further arguments, one on each line. No shell reads them, so they take no quotes and no wildcards.
    default: ""
  working-directory:
    description: The folder in which settle runs. All other paths are relative to it.
    default: .
  out:
    description: The output folder.
    default: settle-out
  artifact:
    description: The name under which the output folder is uploaded, unique in the workflow. If empty, nothing is uploaded.
    default: settle
  binary:
    description: The path of a settle binary. If empty, settle is built from this action's checkout and cached.
    default: ""

outputs:
  exit-code:
    description: 0 for a pass, 1 for findings, 2 for bad input, 3 if the environment failed, 4 if inconclusive.
    value: ${{ steps.run.outputs.exit-code }}
  out:
    description: The absolute path of the output folder.
    value: ${{ steps.run.outputs.out }}

runs:
  using: composite
  steps:
    # hashFiles sees only the workspace, and an action is checked out elsewhere.
    - id: source
      name: Identify settle's source
      if: inputs.binary == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find . -name .git -prune -o -path ./docs -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256)
        echo "key=settle-$RUNNER_OS-$RUNNER_ARCH-${digest%% *}" >> "$GITHUB_OUTPUT"
        if command -v go > /dev/null; then echo "has-go=true" >> "$GITHUB_OUTPUT"; fi

    - id: cache
      name: Restore the binary
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/settle-bin
        key: ${{ steps.source.outputs.key }}

    # A job's own Go stays first on its PATH. It fetches the toolchain that settle needs.
    - name: Install Go
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true' && steps.source.outputs.has-go != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false

    - id: build
      name: Build settle
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/settle-bin/settle" ./cmd/settle

    # Saved now, because a job that ends in findings would not save it afterwards.
    - name: Save the binary
      if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/settle-bin
        key: ${{ steps.source.outputs.key }}

    - id: run
      name: Run settle
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
      run: |
        case "$INPUT_COMMAND" in
          run | explore | check | report) ;;
          *) echo "::error::command must be run, explore, check or report"; exit 2 ;;
        esac
        case "$INPUT_OUT" in
          "" | *$'\n'*) echo "::error::out must name one folder"; exit 2 ;;
        esac
        args=("$INPUT_COMMAND" "--out=$INPUT_OUT")
        if [ -n "$INPUT_CONFIG" ]; then args+=("--config=$INPUT_CONFIG"); fi
        if [ -n "$INPUT_BASELINE" ]; then args+=("--baseline=$INPUT_BASELINE"); fi
        if [ -n "$INPUT_SHARD" ]; then args+=("--shard=$INPUT_SHARD"); fi
        while read -r arg; do
          if [ -n "$arg" ]; then args+=("$arg"); fi
        done <<< "${INPUT_ARGS//$'\r'/}"

        mkdir -p -- "$INPUT_OUT"
        echo "out=$(cd -- "$INPUT_OUT" > /dev/null && pwd)" >> "$GITHUB_OUTPUT"
        code=0
        "${INPUT_BINARY:-$RUNNER_TEMP/settle-bin/settle}" "${args[@]}" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"

    - name: Upload the reports
      if: always() && inputs.artifact != '' && steps.run.outputs.out != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.out }}
        if-no-files-found: ignore
        overwrite: true
