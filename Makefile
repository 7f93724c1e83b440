VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST ?= dist
SOAK_RUNS ?= 500
TESTFLAGS ?=
BENCHFLAGS ?=
MAKEFLAGS += --no-print-directory

.PHONY: build demo test lint soak bench install dist clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ctestrun ./cmd/ctestrun

demo: build
	@scripts/install-tools demo
	cmake -S testdata/demo -B testdata/demo/build --log-level=WARNING
	cmake --build testdata/demo/build
	cd testdata/demo && ../../bin/ctestrun

# The scripts spend most of their time waiting, so more of them run at once than there are cores.
test:
	@scripts/install-tools test
	go test -parallel 6 -timeout 40m $(TESTFLAGS) ./...

lint:
	golangci-lint run ./...

soak:
	@scripts/install-tools demo
	CTESTRUN_TEST_SOAK=$(SOAK_RUNS) go test -count 1 -timeout 2h -run Soak -v ./e2e

bench: build
	@scripts/install-tools bench
	go run ./bench $(addprefix -ctest ,$(wildcard .tools/cmake-4.4/bin/ctest)) $(BENCHFLAGS)

install:
	go run ./scripts/release -version '$(VERSION)' install '$(DESTDIR)$(PREFIX)'

dist:
	go run ./scripts/release -version '$(VERSION)' dist '$(DIST)' $(TARGETS)

clean:
	rm -rf bin dist .tools testdata/demo/build
