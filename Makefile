# Kubernetes takes minutes to compile. One set of flags everywhere keeps Go's build cache warm.
export CGO_ENABLED := 0

GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
.PHONY: build run test test-long race lint e2e bench dist

# The version is given to the linker, because GOFLAGS=-buildvcs=false leaves Go's own stamp out.
SET_VERSION := -X github.com/settle-harness/settle/cmd/settle/internal/cli.release
COMMIT = $(shell git rev-parse --short HEAD 2>/dev/null)

build:
	go build -o bin/settle -ldflags '$(SET_VERSION)=$(VERSION)$(addprefix +,$(if $(findstring $(COMMIT),$(VERSION)),,$(COMMIT)))' ./cmd/settle

run: build
	bin/settle run $(ARGS)

# The specs of the command mostly wait for clusters, so several run at once.
GINKGO := go tool ginkgo --procs 5 --no-color --timeout 2h
OTHERS = $(shell go list ./... | grep -v '/cmd/settle$$')

test:
	go test -p 3 $(OTHERS)
	$(GINKGO) ./cmd/settle

# The blind search for every fault, whole explorations, and upstream's real CRDs.
test-long:
	SETTLE_LONG=1 $(GINKGO) ./cmd/settle

# The servers run from bin/settle, so that the race detector needs no second build of them.
race: build
	mkdir -p bin/servers && ln -sf ../settle bin/servers/etcd && ln -sf ../settle bin/servers/kube-apiserver
	KUBEBUILDER_ASSETS=$(CURDIR)/bin/servers CGO_ENABLED=1 go test -race -tags noembed -p 2 -timeout 30m \
		$(shell go list ./harness/... ./steps/... ./reports/... ./scenarios/... | grep -v /cluster/envtest)

lint: $(GOLANGCI_LINT)
	go build ./...
	go vet ./...
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

# e2e/prepare.sh leaves its settings in bin/e2e.env. E2E=short takes one cluster, and RUN picks tests.
e2e:
	go build -o bin/e2e/settle -ldflags '-s -w' ./cmd/settle
	[ ! -f bin/e2e.env ] || . bin/e2e.env; \
	SETTLE_E2E=$(or $(E2E),all) go test -exec $(CURDIR)/e2e/network.sh -count 1 -timeout 0 -v -run '$(RUN)' ./e2e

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
