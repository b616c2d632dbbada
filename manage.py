#!/usr/bin/env python3
from orunbase.cli import main

if __name__ == "__main__":
    main()
