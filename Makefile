MODULES := . e2e
# Packages that other programs embed: they must build without cgo and link neither Kafka nor DuckDB.
CLIENTS := ./reporter ./bitmapagg ./discovery ./fsclient
LINTER  := .cache/bin/golangci-lint
RUFF    := .cache/ruff/bin/ruff
# A build is over before the optimising compiler would pay.
MAVEN   := MAVEN_OPTS="-XX:TieredStopAtLevel=1 $$MAVEN_OPTS" mvn --batch-mode --no-transfer-progress --file jvm/pom.xml

.PHONY: build dist test test-integrations prerequisites checks lint lint-python vet clients unit jvm jar e2e cluster

build:
	@tools/require go cc
	go build -o bin/hicam ./cmd/hicam

dist:
	@tools/require go cc git java mvn
	@tools/dist env $(MAVEN)

# The end-to-end tests mostly wait, so the checks that have no timeouts use the CPU that they leave.
test: prerequisites
	@$(MAKE) --no-print-directory -j2 e2e checks
	@$(MAKE) --no-print-directory -j2 unit jvm

# Pinot, ClickHouse, Flink and Spark read our topics and archive. Each test fetches its engine into .cache.
test-integrations: lint-python
	@tools/require go cc java mvn python3
	go -C e2e test -tags integrations -count=1 -timeout 90m -run '^TestIntegration' .

checks:
	@MAKEFLAGS= nice $(MAKE) --no-print-directory lint lint-python vet clients

prerequisites:
	@tools/require go cc git java mvn python3 curl openssl kcat chromium promtool prometheus-alertmanager kubernetes

lint: $(LINTER)
	for module in $(MODULES); do (cd $$module && "$(CURDIR)/$(LINTER)" run ./...) || exit; done

lint-python: $(RUFF)
	$(RUFF) check --config tools/ruff.toml --no-cache e2e integrations

vet:
	for module in $(MODULES); do go -C $$module vet -tags integrations ./... || exit; done

clients:
	tools/check-clients $(CLIENTS)

# Go's test cache cannot see the binary that some tests build, here and in e2e.
unit:
	go test -race -count=1 -timeout 30m ./...

# Both leave jvm/target/hicam.jar. The compiler is the linter: any warning fails.
jvm:
	@tools/require java mvn
	$(MAVEN) package

jar:
	@tools/require java mvn
	$(MAVEN) --quiet -Dmaven.test.skip package

e2e: prerequisites
	go -C e2e test -race -count=1 -timeout 60m .
	@# Without -race, the SDKs' many packages are compiled once for this, vet and lint.
	go -C e2e test -count=1 ./sdk

# Not `go run`, which reports Ctrl-C as a failure.
cluster: build
	@tools/require java mvn
	go build -o .cache/bin/cluster ./internal/services/cluster
	@exec .cache/bin/cluster

$(LINTER): tools/go.mod tools/go.sum
	@tools/require go
	go -C tools build -o "$(CURDIR)/$@" github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(RUFF): tools/requirements.txt
	@tools/require python3
	python3 -m venv --clear .cache/ruff
	.cache/ruff/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
