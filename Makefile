GO ?= go
CONTROLLER_GEN := $(GO) run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
DEEPCOPY := api/v1alpha1/zz_generated.deepcopy.go

# Build tags for tests, separated by commas.
TEST_TAGS ?=

export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build tools test lint generate check-generated demo clean help

build: ## Build bin/lemnos and bin/lemnos-sandbox.
	$(GO) build -o bin/ ./cmd/...

tools: ## Install the pinned programs that the tests and the demo run into .tools/bin.
	@$(GO) run ./hack/tools kubernetes-server kubernetes-server-1.33 kubernetes-client talosctl

# Tests start real control planes, so only two packages run at a time.
test: tools ## Run all tests.
	$(GO) test -p 2 -timeout 20m -tags '$(TEST_TAGS)' ./...

lint: ## Run the linters, and check that go.mod is tidy.
	@$(GO) run ./hack/tools golangci-lint
	.tools/bin/golangci-lint run ./...
	$(GO) vet ./...
	$(GO) mod tidy -diff

generate: ## Rewrite the generated files.
	$(CONTROLLER_GEN) object paths=./api/...
	$(GO) run ./hack/clidoc docs/cli.md

check-generated: ## Fail if a generated file is out of date.
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(CONTROLLER_GEN) object paths=./api/... output:dir="$$fresh"; \
	$(GO) run ./hack/clidoc "$$fresh/cli.md"; \
	diff -u $(DEEPCOPY) "$$fresh/$(notdir $(DEEPCOPY))" && diff -u docs/cli.md "$$fresh/cli.md" || \
	{ echo 'Generated files are out of date. Run: make generate' >&2; exit 1; }

demo: tools build ## Form a cluster in the sandbox. With DEMO_EXIT=1, stop it again.
	@DEMO_EXIT='$(DEMO_EXIT)' hack/demo.sh

clean: ## Remove what was built and installed.
	rm -rf bin .tools

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
