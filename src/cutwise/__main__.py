"""`python -m cutwise`."""

from cutwise._present.cli.app import main

main()
