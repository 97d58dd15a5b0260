from unkmt.cli import main

main()
