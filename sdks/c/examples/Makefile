# Needs libzmq and msgpack-c: on Debian, libzmq3-dev and libmsgpack-dev.
MSGPACK := $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
CFLAGS ?= -O2 -Wall -Wextra -Werror=return-type
CXXFLAGS ?= $(CFLAGS) -std=c++17
CPPFLAGS += -Iglue $(shell pkg-config --cflags libzmq $(MSGPACK))
LDLIBS += $(shell pkg-config --libs libzmq $(MSGPACK)) -lm -lrt -pthread

@NAME@: @NAME@.o $(patsubst %.c,%.o,$(wildcard glue/*.c))
	$(if $(wildcard *.cpp),$(CXX),$(CC)) $(LDFLAGS) $^ $(LDLIBS) -o $@
