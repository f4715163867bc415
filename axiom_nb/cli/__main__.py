from axiom_nb.cli import main

main()
