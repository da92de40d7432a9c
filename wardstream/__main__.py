from wardstream.cli import main

main()
