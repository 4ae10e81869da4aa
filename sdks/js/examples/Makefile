# Needs Node.js 20 and npm.
@NAME@: node_modules
	printf '#!/bin/sh\nexec node "$$(dirname "$$0")/$@.js" "$$@"\n' > $@
	chmod +x $@

node_modules:
	npm install --no-audit --no-fund
