# pi-toolkit. `make` builds into build/bin; `make help` lists the other targets.

VERSION = 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# PROMPT reaches `make run` as an environment variable, and make never expands it. Only the
# command line counts, because some shells export a PROMPT of their own.
export RUN_PROMPT := $(if $(filter command,$(origin PROMPT)),$(value PROMPT))
override PROMPT :=
unexport PROMPT

# `make run` and `make test` do all the set-up: they install what is missing, and build quietly
# on every core. Any other target only names what is missing.
SET_UP := $(filter run test,$(MAKECMDGOALS))
ifeq ($(MAKELEVEL) $(words $(SET_UP)) $(words $(MAKECMDGOALS)),0 1 1)
MAKEFLAGS += -s -j$(shell getconf _NPROCESSORS_ONLN)
endif

# The libraries that each program links beside jansson, by their pkg-config names.
pi-chat_LIBS = libedit libutf8proc
pi-gate_LIBS = libutf8proc
pi-image_LIBS = stb
pi-llm_LIBS = libcurl openssl zlib
pi-loop_LIBS = libpcre2-8
pi-mcp_LIBS = libcurl openssl libpcre2-8
pi-prompt_LIBS = libpcre2-8 yaml-0.1
pi-render_LIBS = libutf8proc md4c
pi-sandbox_LIBS = libseccomp
pi-tool_LIBS = libpcre2-8 libutf8proc
lib_LIBS = libpcre2-8 libutf8proc
helpers_LIBS = openssl
LIBRARIES = jansson $(sort $(foreach program,$(PROGRAMS),$($(program)_LIBS)))

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral -Wvla -Wundef $(if $(WERROR),-Werror)
HARDENING ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
SANITIZERS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SOURCE_FLAGS = -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -DPI_VERSION='"$(VERSION)"' \
	-iquote lib $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)))
LINK_FLAGS = -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed

PROGRAMS := $(patsubst cmd/%/main.c,%,$(wildcard cmd/*/main.c))
# The sandbox is made of what only Linux has.
PROGRAMS := $(filter-out $(if $(filter Linux,$(shell uname)),,pi-sandbox),$(PROGRAMS))
LIB_SOURCES := $(wildcard lib/*/*.c)
# tests/helpers/NAME.c uses lib alone; tests/unit/OWNER/NAME.c may use cmd/OWNER too.
TEST_SOURCES := $(wildcard tests/helpers/*.c tests/unit/*/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*/*.c)
SOURCES := $(LIB_SOURCES) $(wildcard cmd/*/*.c cmd/*/*/*.c) $(TEST_SOURCES) $(FUZZ_SOURCES) tests/coverage/flush.c
HEADERS := $(wildcard lib/*/*.h cmd/*/*.h cmd/*/*/*.h tests/*/*.h tests/*/*/*.h)
PAGES := $(wildcard man/*.[1-9])
BINARIES := $(PROGRAMS:%=$(BUILD)/bin/%)
COMPLETIONS := $(foreach shell,bash zsh fish,$(PROGRAMS:%=$(BUILD)/completions/%.$(shell)))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
owner = $(notdir $(patsubst %/,%,$(dir $(1))))
# A source names a header by its path under lib/ or under its own program's folder.
own_headers = $(if $(filter tests/%,$(1)),-iquote .) $(addprefix -iquote cmd/,$(filter pi-%,$(subst /, ,$(dir $(1)))))
parts = $(call objects,$(filter-out %/main.c,$(wildcard cmd/$(1)/*.c cmd/$(1)/*/*.c)))
link = $(CC) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ \
	$(shell $(PKG_CONFIG) --libs jansson $($(1)_LIBS)) -lm $(LDLIBS)

.PHONY: all packages run install uninstall dist deb static static-test test-programs test sanitize coverage \
	fuzz fuzz-programs torture bench lint format catalog clean help
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.SUFFIXES:

all: $(BINARIES) $(COMPLETIONS) ## build the programs into build/bin

packages:
	@.packaging/needs $(if $(SET_UP),--install) build $(MAKECMDGOALS)
	@$(if $(SET_UP),test -d $(BUILD)/bin || echo 'Building into $(BUILD)/bin...')

$(BUILD)/obj/%.o: %.c Makefile | packages
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(call own_headers,$<) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libpi.a: $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%/main.o $$(call parts,$$*) $(BUILD)/libpi.a
	@mkdir -p $(@D)
	$(call link,$*)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $$(call parts,$$(call owner,$$*)) $(BUILD)/libpi.a
	@mkdir -p $(@D)
	$(call link,$(call owner,$*))

$(COMPLETIONS): $(BUILD)/completions/%: $(BUILD)/bin/$$(basename $$*) $(wildcard .packaging/completions/*)
	@mkdir -p $(@D)
	$(RUN_WITH) $< --help | awk -f .packaging/completions/help.awk -f .packaging/completions/$(subst .,,$(suffix $@)).awk >$@

run: all ## run the agent on PROMPT='...'; without a model, a scripted demo
	@PATH="$(abspath $(BUILD))/bin:$$PATH" man/examples/first-run

# Installing and packaging

install: all ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
uninstall: ## remove what install put there
install uninstall:
	BUILD=$(BUILD) .packaging/files $@ '$(DESTDIR)' '$(PREFIX)'

dist: ## pack the source as build/pi-toolkit-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/pi-toolkit-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
		--exclude='*~' --transform='s,^,pi-toolkit-$(VERSION)/,S' \
		cmd lib tests man Makefile README.md .ci .packaging .clang-* .shellcheckrc .gitignore

deb: all ## make a Debian package in build/
	BUILD=$(BUILD) .packaging/deb $(VERSION)

# For another processor: make static TARGET=aarch64-linux-gnu
TARGET ?= $(shell $(CC) -dumpmachine)
CPU = $(firstword $(subst -, ,$(TARGET)))
EMULATOR = $(if $(filter-out $(shell uname -m),$(CPU)),qemu-$(CPU))
STATIC = $(BUILD)/static$(if $(EMULATOR),-$(CPU))
STATIC_LIBRARIES = $(abspath $(BUILD))/static-libraries/$(TARGET)
# With musl's own allocator and string functions, a turn takes twice as long.
STATIC_SPEED = $(STATIC_LIBRARIES)/lib/mimalloc.o .packaging/static-allocator.c
STATIC_SPEED_x86_64 = .packaging/static-strings.c -fno-tree-loop-distribute-patterns \
	-Wl,--wrap=memcpy,--wrap=memchr,--wrap=strlen,-z,pack-relative-relocs

static: ## build static programs into build/static/bin, and a tarball of them
	@.packaging/needs static $(if $(EMULATOR),$(CPU))
	.packaging/static-libraries $(STATIC_LIBRARIES) $(TARGET) $(LIBRARIES) mimalloc
	$(MAKE) BUILD=$(STATIC) CC=$(STATIC_LIBRARIES)/bin/cc AR=$(TARGET)-ar RUN_WITH=$(EMULATOR) \
		PKG_CONFIG=$(STATIC_LIBRARIES)/bin/pkg-config LDFLAGS='-s -Wl,--gc-sections $(STATIC_SPEED) $(STATIC_SPEED_$(CPU))' \
		CFLAGS='$(CFLAGS) -ffunction-sections' all
	BUILD=$(STATIC) .packaging/static-tarball pi-toolkit-$(VERSION)-linux-$(CPU) $(STATIC_LIBRARIES)

# Checking

test-programs: all $(TEST_SOURCES:%.c=$(BUILD)/%)

test: test-programs ## run the suites in tests/, or only SUITES='loop queue'
	@BUILD=$(BUILD) tests/run $(SUITES)

static-test: static test-programs ## the core suites, and a bare root, with the static programs
	@BUILD=$(BUILD) STATIC=$(STATIC) EMULATOR=$(EMULATOR) tests/static/run $(SUITES)

# With clang, because gcc's UBSan ignores the log_path through which the suites see every report.
sanitize: | packages ## the same under AddressSanitizer and UndefinedBehaviorSanitizer
	$(MAKE) BUILD=$(BUILD)/sanitize CC=clang HARDENING=-fPIE CFLAGS='$(SANITIZERS)' test

coverage: | packages ## the same, then the share of each file's lines that ran
	+BUILD=$(BUILD)/coverage tests/coverage/run $(SUITES)

torture: test-programs ## crash and load the programs for some minutes
	@BUILD=$(BUILD) tests/torture/run
	@BUILD=$(BUILD) tests/torture/approvals
	@BUILD=$(BUILD) ROUNDS=300 SEED=$$$$ tests/run pi-sandbox/triggers
	@BUILD=$(BUILD) tests/torture/jobs
	@BUILD=$(BUILD) SEED=$${SEED:-$$$$} GUARD_STEPS=500 PROFILES=30 SUBAGENT_KILLS=100 tests/run stored_guards one_profile subagent
	@BUILD=$(BUILD) tests/torture/budget
	@BUILD=$(BUILD) SEED=$${SEED:-$$$$} ROUNDS=200 bash tests/pi-until/until_test.sh -- test_status_0_means_that_the_check_passed_last
	@BUILD=$(BUILD) tests/torture/senders
	@BUILD=$(BUILD) SEED=$${SEED:-$$$$} ROUNDS=300 bash tests/pi-checkpoint/undo_property_test.sh
	@BUILD=$(BUILD) PASTE_SEED=$${SEED:-$$$$} PASTE_ROUNDS=200 tests/run pi-chat/paste
	@BUILD=$(BUILD) SEED=$${SEED:-$$$$} ROUNDS=100 bash tests/toolkit/secrets_test.sh
	@BUILD=$(BUILD) SEED=$${SEED:-$$$$} CASES=100000 bash tests/pi-gate/gate_bash_test.sh

bench: test-programs ## measure speed and memory
	@BUILD=$(BUILD) tests/bench/run
	@BUILD=$(BUILD) tests/bench/commands
	@BUILD=$(BUILD) tests/bench/sandbox
	@BUILD=$(BUILD) tests/bench/pool
	@BUILD=$(BUILD) tests/bench/chat-find

FUZZ_SECONDS ?= 300
FUZZERS ?= %
FUZZ_NAMES = $(filter $(FUZZERS) $(addsuffix /%,$(FUZZERS)),$(FUZZ_SOURCES:tests/fuzz/%.c=%))

fuzz: $(FUZZ_NAMES:%=fuzz/%) ## fuzz each parser, or FUZZERS='lib/sse pi-tool', for FUZZ_SECONDS (300)
	$(if $^,,$(error FUZZERS matches none of: $(FUZZ_SOURCES:tests/fuzz/%.c=%)))

fuzz-programs: | packages
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang HARDENING=-fPIE CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
		LDFLAGS=-fsanitize=fuzzer $(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/%)

$(FUZZ_NAMES:%=fuzz/%): fuzz/%: fuzz-programs
	@BUILD=$(BUILD)/fuzz tests/fuzz/run $* $(FUZZ_SECONDS)

SCRIPTS = $(shell grep -rlE '^(\#!.*[/ ](ba)?sh|\# shellcheck shell=)' .ci .packaging cmd tests man --exclude='*.[1-9]' --exclude-dir='*.seeds')

lint: $(SOURCES:%=$(BUILD)/tidy/%.ok) ## check the C, the scripts and the manual
	tests/support/check-layers
	clang-format --dry-run -Werror $(SOURCES) $(HEADERS)
	shellcheck -x $(SCRIPTS)
	mandoc -Tlint -Wwarning $(PAGES)

$(BUILD)/tidy/%.ok: % $(HEADERS) .clang-tidy | packages
	clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(call own_headers,$<) $(WARNINGS)
	@mkdir -p $(@D) && touch $@

format: ## lay the C out as lint wants it
	clang-format -i $(SOURCES) $(HEADERS)

catalog: ## fetch the pinned source of the model catalog, and generate it again
	cmd/pi-llm/models/generate-catalog

clean: ## remove build/
	rm -rf $(BUILD)

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

-include $(SOURCES:%.c=$(BUILD)/obj/%.d)
