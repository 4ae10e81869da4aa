"""The SDKs and their examples, which `glue new` copies."""
