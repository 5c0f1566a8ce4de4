from barehand.cli import main

main()
