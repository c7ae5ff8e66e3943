# Runs the base commit, then gates the pull request on its report.
# Prow sets $ARTIFACTS, and shows the junit.xml that settle writes to $ARTIFACTS/settle.
presubmits:
  example/operator:
    - name: pull-operator-settle
      decorate: true
      always_run: true
      spec:
        containers:
          - image: example.invalid/operator-ci # Yours, with Go, make, git and settle.
            command: [bash, -euc]
            args:
              - |
                git worktree add --detach /tmp/base "$PULL_BASE_SHA"
                # Findings on the base commit are what a baseline is for.
                (cd /tmp/base && make build && settle explore --out /tmp/baseline) || [ $? = 1 ]
                make build
                settle explore --baseline /tmp/baseline/report.json
            resources:
              requests: {cpu: "2", memory: 4Gi}
