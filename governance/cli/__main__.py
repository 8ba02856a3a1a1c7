from governance.cli.front import main

main()
