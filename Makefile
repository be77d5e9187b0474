# pi-toolkit. `make` builds into build/bin; README.md describes the other targets.

VERSION = 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# The libraries that each program links beside jansson, by their pkg-config names.
pi-chat_LIBS = libedit libutf8proc
pi-llm_LIBS = libcurl
pi-loop_LIBS = libpcre2-8
pi-mcp_LIBS = libcurl
pi-render_LIBS = libutf8proc
pi-tool_LIBS = libpcre2-8 libutf8proc
lib_LIBS = libpcre2-8 libutf8proc
helpers_LIBS = openssl
LIBRARIES = jansson libcurl libedit libpcre2-8 libutf8proc

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral -Wvla -Wundef $(if $(WERROR),-Werror)
HARDENING ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
SOURCE_FLAGS := -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -DPI_VERSION='"$(VERSION)"' \
	-iquote lib $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES) 2>/dev/null))
LINK_FLAGS = -pie -Wl,-z,relro,-z,now -Wl,--as-needed

PROGRAMS := $(patsubst cmd/%/main.c,%,$(wildcard cmd/*/main.c))
LIB_SOURCES := $(wildcard lib/*.c)
# tests/helpers/NAME.c uses lib alone; tests/unit/OWNER/NAME.c may use cmd/OWNER too.
TEST_SOURCES := $(wildcard tests/helpers/*.c tests/unit/*/*.c)
SOURCES := $(LIB_SOURCES) $(wildcard cmd/*/*.c tests/fuzz/*/*.c) $(TEST_SOURCES)
HEADERS := $(wildcard lib/*.h cmd/*/*.h tests/*/*.h)
PAGES := $(wildcard man/*.[1-9])
BINARIES := $(PROGRAMS:%=$(BUILD)/bin/%)
TEST_BINARIES := $(TEST_SOURCES:%.c=$(BUILD)/%)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
owner = $(notdir $(patsubst %/,%,$(dir $(1))))
parts = $(call objects,$(filter-out %/main.c,$(wildcard cmd/$(1)/*.c)))
link = $(CC) $(CFLAGS) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ \
	$(shell $(PKG_CONFIG) --libs jansson $($(1)_LIBS)) -lm $(LDLIBS)

.PHONY: all test-programs test lint format clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(BINARIES)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(if $(filter tests/%,$<),-iquote .) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libpi.a: $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%/main.o $$(call parts,$$*) $(BUILD)/libpi.a
	@mkdir -p $(@D)
	$(call link,$*)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $$(call parts,$$(call owner,$$*)) $(BUILD)/libpi.a
	@mkdir -p $(@D)
	$(call link,$(call owner,$*))

test-programs: all $(TEST_BINARIES)

# SUITES='loop queue' runs only tests/loop_test.sh and tests/queue_test.sh.
test: test-programs
	@BUILD=$(BUILD) tests/run $(SUITES)

SCRIPTS = $(shell grep -rlE '^(\#!.*[/ ](ba)?sh|\# shellcheck shell=)' .ci tests man)

lint: $(SOURCES:%=$(BUILD)/tidy/%.ok)
	clang-format --dry-run -Werror $(SOURCES) $(HEADERS)
	shellcheck -x $(SCRIPTS)
	mandoc -Tlint -Wwarning $(PAGES)

$(BUILD)/tidy/%.ok: % $(HEADERS) .clang-tidy
	clang-tidy --quiet $< -- $(SOURCE_FLAGS) -iquote . $(WARNINGS)
	@mkdir -p $(@D) && touch $@

format:
	clang-format -i $(SOURCES) $(HEADERS)

clean:
	rm -rf $(BUILD)

-include $(SOURCES:%.c=$(BUILD)/obj/%.d)
