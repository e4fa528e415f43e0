from rifflebox.cli import main

main()
