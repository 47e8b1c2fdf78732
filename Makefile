GO ?= go
CONTROLLER_GEN := $(GO) run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
API_DIRS := api/v1alpha1 api/infrastructure/v1alpha1 api/packs/v1alpha1 api/access/v1alpha1
DEEPCOPY := zz_generated.deepcopy.go
SCHEMA := internal/compiler/schema/cluster.schema.json
CRDS := charts/lemnos/crds
SURFACE := api/surface.txt
WRITE_SCHEMA := $(CONTROLLER_GEN) crd paths=./api/... output:stdout | $(GO) run ./internal/compiler/schema/gen
WIRES := internal/operator/autoscaler/wire internal/agent/wire api/permission/v1
write-wire = $(GO) run ./hack/protogen $(1)/*.proto $(2) google.golang.org/protobuf/cmd/protoc-gen-go google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

MUTATIONS := TestTheSimulationFindsAMissingCheck

# Build tags for tests, separated by commas.
TEST_TAGS ?=

# The end-to-end tests that `make test` runs, as a pattern. With E2E=. it runs them all, as .ci/run and `make soak` do.
E2E ?= Readme|OneCluster|LostBootstrap|ImportLive|BackupsInS3|CNIPack|DashboardOfAFile|KeepsAClusterTrue
RUN_E2E = $(GO) test -parallel 4 -timeout 50m ./test/e2e

# The image's Linux architectures, separated by commas, and its tag, which is the chart's default.
IMAGE_ARCH ?= amd64
IMAGE_TAG ?= $(shell sed -n 's/^appVersion: //p' charts/lemnos/Chart.yaml)
BUILD_IMAGE = $(GO) run ./hack/image -out dist/image -arch '$(IMAGE_ARCH)' -tag '$(IMAGE_TAG)'

# What `make dist` builds for, separated by commas. With paths left in, it uses the everyday build cache, but depends on the directory.
DIST_PLATFORMS ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64
DIST_TRIMPATH ?= true
RELEASE = -out dist -image '$(or $(IMAGE_REGISTRY),registry.lemnos.dev)/lemnosd' -tag '$(IMAGE_TAG)'

# The image is static, and a second setting would compile half of everything twice.
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# A shared cache replays findings with the paths of another checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

.PHONY: build image push provider dist release-check tools test e2e simulate soak bench lint generate check-generated demo clean help

build: ## Build the three programs into bin.
	$(GO) build -o bin/ ./cmd/...
	ln -sf lemnos bin/kubectl-lemnos

image: ## Build the OCI image of lemnosd into dist/image.
	$(BUILD_IMAGE)

push: ## Build the image, and push it to IMAGE_REGISTRY/lemnosd.
	$(if $(IMAGE_REGISTRY),,$(error Name a registry: make push IMAGE_REGISTRY=registry.example.com/ops))
	$(BUILD_IMAGE) -push '$(IMAGE_REGISTRY)'

provider: ## Write the Cluster API provider into dist, for clusterctl. Its image is in IMAGE_REGISTRY.
	$(GO) run ./hack/provider $(RELEASE)

dist: ## Write a release into dist: archives, the image, the chart, the bundles, the provider and checksums.
	$(GO) run ./hack/dist $(RELEASE) -platforms '$(DIST_PLATFORMS)' -trimpath=$(DIST_TRIMPATH)

release-check: tools ## Form a sandbox cluster with an archive of HEAD, and with go install from a clone of it.
	$(GO) test -count 1 -v -timeout 60m -tags release ./test/release -run '^TestARelease$$' -dist-trimpath=$(DIST_TRIMPATH)

tools: ## Install the pinned programs that the tests and the demo run into .tools/bin.
	@$(GO) run ./hack/tools kubernetes-server kubernetes-server-1.33 kubernetes-client kubernetes-helm kustomize talosctl go-sops seaweedfs prometheus

# The sandbox's tests look at short windows of real time, so the two suites that
# take all the CPU there is run after them, one at a time. With more clusters at once
# than this, two cores starve etcd past the engine's deadlines.
test: tools ## Run the tests, with a choice of the end-to-end ones. With E2E=., run all of those.
	$(GO) test -p 2 -parallel 6 -timeout 30m -tags '$(TEST_TAGS)' $$($(GO) list ./... | grep -vE '/test/(e2e|sim)$$')
	$(RUN_E2E) -run '$(E2E)'
	$(GO) test -timeout 30m ./test/sim -skip '^$(MUTATIONS)$$'

e2e: tools ## Run the operator's suite on the cluster of MGMT_KUBECONFIG. It erases the machines in INVENTORY.
	$(if $(and $(MGMT_KUBECONFIG),$(INVENTORY)),,$(error Name both: make e2e MGMT_KUBECONFIG=FILE INVENTORY=FILE))
	$(GO) test -count 1 -v -timeout 0 ./test/e2e -run '^TestTheOperatorKeepsAClusterTrue$$' \
		-mgmt-kubeconfig '$(abspath $(MGMT_KUBECONFIG))' -inventory '$(abspath $(INVENTORY))'

simulate: ## Run 500 seeds of the simulation, and see it fail without each safety check.
	$(GO) test -timeout 60m ./test/sim -run '^TestSimulation$$' -seeds 500
	$(GO) test -timeout 60m ./test/sim -run '^$(MUTATIONS)$$'

soak: tools ## Run every end-to-end test, kill long jobs around every write, run 20,000 seeds of the simulation, fuzz the signer, and soak the operator.
	$(RUN_E2E)
	$(GO) test -timeout 0 ./test/sim -run 'Killed' -every-write
	$(GO) test -timeout 0 ./test/sim -run '^TestSimulation$$' -seeds 20000
	$(GO) test -timeout 0 ./internal/signer/policy -run '^$$' -fuzz '^FuzzCSR$$' -fuzztime 10m -fuzzminimizetime 100x
	$(GO) test -timeout 0 -tags soak ./test/e2e -run '^TestSoak$$' -v

bench: ## Measure rendering, a rollout against its floor, large plans, a large backup, a scale-out, a fleet, the dashboard, the signer, agents and permissions.
	$(GO) test ./test/speed -run '^$$' -bench . -benchtime 3x
	$(GO) test ./test/sim -count 1 -v -run '^TestARolloutStaysNearItsFloor$$'
	$(GO) test ./test/e2e -timeout 60m -run '^$$' -bench 'Plan|Backup' -benchtime 3x
	$(GO) test ./test/e2e -timeout 60m -run '^$$' -bench ScaleOut -benchtime 1x
	$(GO) test ./test/e2e -timeout 60m -run '^$$' -bench Fleet -benchtime 1x
	$(GO) test ./test/e2e -run '^$$' -bench Dashboard -benchtime 10x
	$(GO) test ./test/signer -run '^$$' -bench . -benchtime 3x
	$(GO) test ./internal/operator/hub -timeout 30m -run '^$$' -bench . -benchtime 1x
	$(GO) test ./test/access -run '^$$' -bench . -benchtime 20000x

lint: ## Run the linters, and check that go.mod is tidy.
	@$(GO) run ./hack/tools golangci-lint
	.tools/bin/golangci-lint run ./...
	$(GO) vet ./...
	$(GO) mod tidy -diff

generate: ## Rewrite the generated files.
	$(CONTROLLER_GEN) object paths=./api/...
	$(CONTROLLER_GEN) crd paths=./api/... output:dir=$(CRDS)
	$(WRITE_SCHEMA) $(SCHEMA)
	$(GO) run ./hack/clidoc docs/cli.md
	$(GO) run ./hack/apidoc docs/api.md
	set -e; for dir in $(WIRES); do $(call write-wire,$$dir,$$dir); done
	$(GO) run ./hack/surface -add $(SURFACE)

check-generated: ## Fail if a generated file is out of date, or a public name has gone.
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	for dir in $(API_DIRS); do \
		$(CONTROLLER_GEN) object paths=./$$dir output:dir="$$fresh/$$dir"; \
	done; \
	$(CONTROLLER_GEN) crd paths=./api/... output:dir="$$fresh/crds"; \
	$(WRITE_SCHEMA) "$$fresh/schema.json"; \
	$(GO) run ./hack/clidoc "$$fresh/cli.md"; \
	$(GO) run ./hack/apidoc "$$fresh/api.md"; \
	for dir in $(WIRES); do mkdir -p "$$fresh/$$dir"; $(call write-wire,$$dir,"$$fresh/$$dir"); done; \
	$(foreach dir,$(WIRES),diff -ru -x doc.go -x '*.proto' $(dir) "$$fresh/$(dir)" &&) \
	$(foreach dir,$(API_DIRS),diff -u $(dir)/$(DEEPCOPY) "$$fresh/$(dir)/$(DEEPCOPY)" &&) diff -u $(SCHEMA) "$$fresh/schema.json" && \
	diff -ru $(CRDS) "$$fresh/crds" && diff -u docs/cli.md "$$fresh/cli.md" && diff -u docs/api.md "$$fresh/api.md" || \
	{ echo 'Generated files are out of date. Run: make generate' >&2; exit 1; }
	$(GO) run ./hack/surface $(SURFACE)

demo: tools build ## Form a cluster in the sandbox, and hand it to the operator. With DEMO_EXIT=1, stop it again.
	@DEMO_EXIT='$(DEMO_EXIT)' hack/demo.sh

clean: ## Remove what was built and installed.
	rm -rf bin dist .tools

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
