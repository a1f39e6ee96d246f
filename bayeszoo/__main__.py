from bayeszoo.cli import main

main()
