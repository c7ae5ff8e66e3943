version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - ginkgolinter
    - gocritic
    - godoclint
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    depguard:
      rules:
        kubernetes:
          files: ["$all", "!**/harness/cluster/envtest/internal/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only the embedded control plane may import it}
        pure:
          files: ["**/harness/verdict/**", "**/harness/trace/**", "**/scenarios/**"]
          deny:
            - {pkg: k8s.io/client-go, desc: these packages know no cluster}
        generic:
          files: ["**/harness/**", "**/reports/**", "**/scenarios/**", "**/steps/**", "!$test"]
          deny:
            - {pkg: github.com/settle-harness/settle/fixtures, desc: generic code knows no particular operator}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/settle-harness/settle]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
