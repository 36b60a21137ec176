from dcss.cli import main

main()
