NAME    ?= mixed-faults
SQS     ?= embedded
PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

BUILD     := CGO_ENABLED=0 go build -ldflags '-s -w -X main.version=$(VERSION)'
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
# The race detector needs a C compiler, which HookForge itself does not.
RACE      := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# Under the race detector each process would otherwise sleep for a second as it exits.
TEST      := GORACE=atexit_sleep_ms=0 go test $(RACE) -vet=off -timeout 30m

.PHONY: help build scenario suite baseline capacity test e2e e2e-senders e2e-hunt lint schemas bench install dist clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/hookforge
	@$(BUILD) -o bin/hookforge ./cmd/hookforge

scenario: build ## Run one scenario: make scenario [NAME=outage] [SQS=localstack] [ARGS=...]
	bin/hookforge run "$(NAME)" --sqs "$(SQS)" $(ARGS)

suite: build ## Run every built-in scenario, and compare with the committed baseline
	bin/hookforge run all --sqs "$(SQS)" --baseline results/baseline $(ARGS)

baseline: build ## Record results/baseline anew
	rm -rf results/next-baseline
	bin/hookforge run all --out results/next-baseline
	find results/next-baseline -type f ! -name summary.json -delete
	rm -rf results/baseline
	mv results/next-baseline results/baseline

capacity: NAME = steady
capacity: build ## Find the highest rate that holds: make capacity [NAME=steady]
	bin/hookforge capacity "$(NAME)" --sqs "$(SQS)" $(ARGS)

# A starved run is rightly inconclusive, so the packages that start whole runs have the machine to themselves.
test: ## Run the tests, but for the long ones
	$(TEST) -p 3 -skip '^TestE2E' $$(go list ./... | grep -v /cmd/)
	$(TEST) -skip '^TestE2E' ./cmd/...

# The race detector would slow the large volumes tenfold.
e2e: build ## Run the long tests, and all that can be run on a queue like AWS
	$(TEST) -p 1 -run '^TestE2E' -skip '^TestE2EVolume' $$(go list ./... | grep -v /examples)
	go test -p 1 -run '^TestE2EVolume' ./service ./internal/check ./internal/proof
	$(TEST) -skip '^TestE2EVolume' ./service -service.like=aws
	bin/hookforge run service/testdata/one-busy-endpoint.yaml
	bin/hookforge run all --set queue.like=aws
	$(MAKE) -j 2 e2e-senders e2e-hunt

# These two mostly wait, and allow for some inconclusive runs, so they can share the machine.
e2e-senders:
	$(TEST) -run '^TestE2E' ./examples

e2e-hunt:
	bin/hookforge hunt --for 2m --seed 1 --parallel 4 $(if $(TEST_POSTGRES_URL),--set 'service.store=$$TEST_POSTGRES_URL')

lint: ## Run go vet, golangci-lint and actionlint
	go vet ./...
	golangci-lint run ./...
	actionlint

schemas: build ## Write schemas/ again from the types
	bin/hookforge schema scenario > schemas/scenario.schema.json
	bin/hookforge schema target > schemas/target.schema.json

bench: build ## Measure the floor, the harness and the whole stack in one run
	go run ./internal/bench $(ARGS)

install: build ## Install to ~/.local/bin, or PREFIX/bin
	mkdir -p "$(PREFIX)/bin"
	install -m 755 bin/hookforge "$(PREFIX)/bin/hookforge"

dist: ## Build archives for Linux and macOS in dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		folder=hookforge-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$folder/hookforge ./cmd/hookforge; \
		cp -R LICENSE README.md docs examples schemas dist/$$folder; \
		tar -C dist --exclude node_modules -czf dist/$$folder.tar.gz $$folder; \
		rm -r dist/$$folder; \
	done

clean: ## Remove what build and dist made
	rm -rf bin dist
