# Explores in four shards and merges them. A pull request fails only on what its base branch did not have.
# Save as .github/workflows/settle.yaml in a repository that has settle as a submodule in third_party/settle.
name: settle

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  actions: read # To download the base branch's report.

jobs:
  baseline:
    runs-on: ubuntu-latest
    outputs:
      path: ${{ steps.fetch.outputs.path }}
    steps:
      # With no earlier report, every finding is new.
      - id: fetch
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          BASE: ${{ github.base_ref }}
        run: |
          for run in $(gh run list --workflow settle.yaml --branch "$BASE" --event push --status completed --limit 10 --json databaseId --jq '.[].databaseId'); do
            if gh run download "$run" --name settle --dir baseline && [ -f baseline/report.json ]; then
              echo "path=baseline/report.json" >> "$GITHUB_OUTPUT"
              break
            fi
          done
      - if: steps.fetch.outputs.path != ''
        uses: actions/upload-artifact@v4
        with:
          name: baseline
          path: ${{ steps.fetch.outputs.path }}
          overwrite: true

  shard:
    needs: baseline
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build # The operator that settle.yaml starts.
      - if: needs.baseline.outputs.path != ''
        uses: actions/download-artifact@v4
        with:
          name: baseline
          path: baseline
      - uses: ./third_party/settle
        continue-on-error: true # The merged report decides.
        with:
          shard: ${{ matrix.shard }}/4
          baseline: ${{ needs.baseline.outputs.path }}
          artifact: shard-${{ matrix.shard }}

  # Make this job the required check.
  report:
    needs: [baseline, shard]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/download-artifact@v4 # Each artifact into a folder of its name.
      - uses: ./third_party/settle
        with:
          command: report
          baseline: ${{ needs.baseline.outputs.path }}
          args: |
            shard-1
            shard-2
            shard-3
            shard-4
