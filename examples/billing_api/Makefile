.PHONY: typecheck

typecheck:
	python tools/typecheck.py
