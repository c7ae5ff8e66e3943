# Kubernetes takes minutes to compile. One set of flags everywhere keeps Go's build cache warm.
export CGO_ENABLED := 0

GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# The packages that do not link k8s.io/kubernetes, so that the race detector needs no second build of it.
RACE_PACKAGES := ./harness/trace ./harness/verdict ./harness/record ./harness/operator ./harness/manifest ./harness/profile \
	./harness/internal/... ./reports/... ./scenarios/...

.PHONY: build run test race lint e2e bench dist

# The version is given to the linker, because GOFLAGS=-buildvcs=false leaves Go's own stamp out.
SET_VERSION := -X github.com/settle-harness/settle/cmd/settle/internal/cli.release
COMMIT = $(shell git rev-parse --short HEAD 2>/dev/null)

build:
	go build -o bin/settle -ldflags '$(SET_VERSION)=$(VERSION)$(addprefix +,$(if $(findstring $(COMMIT),$(VERSION)),,$(COMMIT)))' ./cmd/settle

run: build
	bin/settle run $(ARGS)

# One package at a time: several start API servers, and would starve each other.
test:
	go test -p 1 -timeout 60m ./...

race:
	CGO_ENABLED=1 go test -race $(RACE_PACKAGES)

lint: $(GOLANGCI_LINT)
	go build ./...
	go vet ./...
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

e2e:
	SETTLE_E2E=1 go test -count 1 -timeout 90m -v ./e2e

bench: build
	SETTLE=$(CURDIR)/bin/settle go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 3h ./bench ./harness/cluster/envtest ./harness/matchers ./harness/verdict

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=settle-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		mkdir -p dist/$$name; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -o dist/$$name/settle \
			-ldflags '-s -w $(SET_VERSION)=$(VERSION)' ./cmd/settle; \
		cp LICENSE README.md dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS
