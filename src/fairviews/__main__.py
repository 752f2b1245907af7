"""`python -m fairviews`."""

from fairviews.cli import main

if __name__ == "__main__":
    main()
