from lowtone.cli.main import main

main()
