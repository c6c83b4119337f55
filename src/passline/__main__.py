from passline.cli.main import main

main()
