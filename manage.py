#!/usr/bin/env python3
from tracker.management.entry import main

if __name__ == "__main__":
    main()
