from feeddock.cli import main

main()
