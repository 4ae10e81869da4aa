# Needs Java 17, JeroMQ and msgpack-java: on Debian, libjeromq-java and libmsgpack-java.
JARS ?= /usr/share/java/jeromq.jar:/usr/share/java/msgpack-core.jar
OPENS := --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED

@NAME@: $(wildcard *.java glue/*.java)
	javac -Xlint:all,-path $(JAVAC_FLAGS) -cp "$(JARS)" -d classes $^
	printf '#!/bin/sh\nexec java $(OPENS) -cp "$$(dirname "$$0")/classes:$(JARS)" Main "$$@"\n' > $@
	chmod +x $@
