"""The installed hook: `python -I -S __main__.py RUNTIME HOME AGENT`. Without `site`, it has to find its own package."""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    from governance.hook.main import main

    main(*sys.argv[1:4], installed=True)
