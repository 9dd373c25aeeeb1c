"""Run the command line as ``python -m svmstat``."""

from svmstat.cli import main

if __name__ == "__main__":
    main()
